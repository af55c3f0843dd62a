// SPDX-License-Identifier: GPL-3.0-or-later
// Each fixture with its lines and words shuffled, dropped and swapped. LANEMAP_ROUNDS makes a longer sweep of it.
#include "readers/judged.h"

#include <array>
#include <random>

using namespace lanemap;
using namespace lanemap::test;

class MutationsTest : public QObject {
    Q_OBJECT

    std::size_t below(std::size_t limit) { return m_random() % limit; }

    void mutate(std::vector<std::string>& lines)
    {
        constexpr std::array oddWords{"",        "0",    "-1", "nan",  "1e308", "99999999", "18446744073709551615",
                                      "N/A",     "ERR!", "|",  ":",    "\"",    "^C",       "GPU255",
                                      "ff:1f.7", "+",    "(",  "gpu0", "\n"};
        std::string& line = lines[below(lines.size())];
        const std::vector<std::string_view> words = splitWords(line);
        const std::size_t choice = below(8);
        if (choice == 0) {
            line.resize(below(line.size() + 1));
        } else if (choice == 1) {
            line.erase(0, below(line.size() + 1));
        } else if (choice == 2) {
            line = lines[below(lines.size())];
        } else if (choice == 3 && lines.size() > 1) {
            lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(below(lines.size())));
        } else if (!words.empty()) {
            const std::string_view word = words[below(words.size())];
            line.replace(static_cast<std::size_t>(word.data() - line.data()), word.size(),
                         oddWords.at(below(oddWords.size())));
        }
    }

    std::mt19937 m_random{20261226};

private slots:
    void aMangledOutputOpensOrIsRefusedWithACause()
    {
        const int rounds = std::max(qEnvironmentVariableIntValue("LANEMAP_ROUNDS"), 8);
        for (const std::string& name : fixtureNames()) {
            const std::string whole = fixtureText(name);
            const std::vector<std::string_view> original = split(whole, '\n');
            for (int round = 0; round < rounds; ++round) {
                std::vector<std::string> lines(original.begin(), original.end());
                for (std::size_t changes = 1 + below(6); changes > 0; --changes)
                    mutate(lines);
                const std::string text = join(lines, "\n");
                try {
                    QVERIFY2(!judgedPaste(text).headline.empty(), text.c_str());
                } catch (const Error& error) {
                    QVERIFY2(std::string_view(error.what()).starts_with("paste"),
                             (error.what() + ("\n" + text)).c_str());
                } catch (const std::exception& error) {
                    QFAIL((error.what() + ("\n" + text)).c_str());
                }
            }
        }
    }
};

LANEMAP_SUITE(MutationsTest)
#include "mutations_test.moc"
