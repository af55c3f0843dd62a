// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/error.h"
#include "model/facts.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

struct PastedLine;

/// A command line that was pasted above its output.
struct PastedCommand {
    std::size_t line = 0; ///< its index in the Document
    std::size_t end = 0;  ///< the line after its last
    std::string text;     ///< without the prompt, and with continuation lines joined
    std::string host;     ///< from a prompt such as "me@node7:~$", or the one that ssh is given
    /// From CUDA_, HIP_ or ROCR_VISIBLE_DEVICES, here or in an earlier export. Empty if they are not plain numbers.
    std::optional<std::vector<int>> visibleDevices;
    bool exported = false;         ///< visibleDevices outlasts this command
    bool busOrder = false;         ///< CUDA_DEVICE_ORDER=PCI_BUS_ID
    std::optional<int> memoryNode; ///< the one node of numactl --membind, or failing that of --cpunodebind
    std::string settings;          ///< the variables that steer GPU and network software, as fact::settings has them
    std::string lastingSettings;   ///< those of them that outlast this command
    bool filtered = false;         ///< its output went through grep, head or the like

    /// The value after "-d", "--device" or "--device=", for whichever of the names comes first.
    std::optional<std::string> option(std::initializer_list<std::string_view> names) const;
    /// Whether one of its words is this one, or a path that ends in it.
    bool has(std::string_view word) const;
};

/// An Error that knows its line.
class InputError : public Error {
public:
    InputError(const std::string& message, std::size_t at, const std::string& why = {})
        : Error(message), line(at), cause(why.empty() ? message : why)
    {
    }
    std::size_t line;
    std::string cause; ///< the message without the file and line
};

/// A paste, cleaned once for every reader, as lines that are indexed from 0.
///
/// The text is UTF-8, and of one host. Gone are: colour codes, mail quoting and wrapping, the prefixes of logs, ranks,
/// parallel shells and scripts, Markdown fences (left as empty lines), double spacing, ellipses, typed remarks, blanks
/// at line ends, and asterisks that touch a word. Tabs and odd spaces are plain spaces, tabs at stops of 8.
/// Indentation is otherwise kept, but may have any width. Decimal commas stay: read figures with parseFigure().
///
/// Readers take turns. Each claims the lines that it has understood. Those left over are reported, and one that looks
/// like a complaint or a stray row keeps the verdict from being ok.
class Document {
public:
    /// The whole text as one host's, cleaned as far as that takes no guess. Throws Error past the limits on size.
    Document(std::string_view bytes, std::string name);
    Document(std::span<const PastedLine* const> lines, std::string name);

    const std::string& name() const { return m_name; }
    std::size_t size() const { return m_starts.size() - 1; }
    /// Without its newline. Past the end it is empty, so looking ahead is safe.
    std::string_view operator[](std::size_t line) const;
    /// The lines from `first` up to but not including `end`, with their newlines.
    std::string_view text(std::size_t first, std::size_t end) const;
    /// The line that holds this character of text().
    std::size_t lineOf(const char* character) const;
    /// The MPI rank in the prefix that was taken off this line.
    std::optional<int> rankAt(std::size_t line) const;
    /// The log's prefix that was taken off this line, as "Dec 25 09:00:01 gpu01 kernel: ".
    std::string_view labelAt(std::size_t line) const;
    /// Whether someone left lines out after `first`, up to the next text from `end` on, or a filter chose these lines.
    bool isAbridged(std::size_t first, std::size_t end) const;
    /// Whether the text stops within this line, so that its last word may be cut short.
    bool endsWithin(std::size_t line) const { return m_endsWithinLine && line + 1 == size(); }

    /// The nearest command at or above this line. Check with has() that it is the one that printed the line.
    const PastedCommand* commandAt(std::size_t line) const;
    /// Whether this line is a command, which ends the output above it.
    bool isCommand(std::size_t line) const;

    /// The first unclaimed line from `from` on whose text, less indentation, passes the test; size() if none does.
    template <class Test> std::size_t findIf(std::size_t from, Test test) const
    {
        for (; from < size(); ++from) {
            std::string_view line = (*this)[from];
            const std::size_t start = line.find_first_not_of(' ');
            if (start == std::string_view::npos || m_claimed[from])
                continue;
            line.remove_prefix(start);
            if (test(line))
                return from;
        }
        return size();
    }
    /// The first unclaimed line from `from` on that holds this text; size() if none does. Much faster than findIf().
    std::size_t find(std::size_t from, std::string_view part) const;

    void claim(std::size_t first, std::size_t end);
    /// Claims lines that may intrude into another tool's output. Later readers get the text without them.
    void takeOut(std::size_t first, std::size_t end);
    bool takenOut(std::size_t line) const { return line < m_takenOut.size() && m_takenOut[line]; }
    bool claimed(std::size_t line) const { return line < size() && m_claimed[line]; }
    const std::vector<bool>& claims() const { return m_claimed; }
    /// After a reader failed at this line: takes back its claims, but for the output that it failed on.
    void rollBack(std::vector<bool> earlierClaims, std::size_t failedLine);

    /// For Node::source and the like. The pipeline fills in an empty `reader` with the format's name.
    Source sourceAt(std::size_t line) const;
    std::size_t lineOf(const Source& source) const;
    /// Throws InputError, as "paste.txt:14: cause".
    [[noreturn]] void fail(std::size_t line, std::string_view cause) const;

private:
    void adopt(std::span<const PastedLine* const> lines);

    std::string m_name;
    std::string m_text;
    std::vector<std::uint32_t> m_starts; ///< of each line in m_text, and then its end
    std::vector<int> m_ranks;            ///< by line, -1 for none; empty if no line has one
    std::vector<int> m_numbers;          ///< of each line in the file
    std::vector<std::string> m_labels;   ///< by line; empty if no line has one
    std::vector<std::size_t> m_gaps;     ///< the lines above which something was left out
    std::vector<bool> m_takenOut;
    std::vector<std::uint8_t> m_fours; ///< of a long text: by hash, whether it holds some four characters in a row
    std::vector<bool> m_claimed;
    std::pair<std::size_t, std::size_t> m_lastClaim;
    std::vector<PastedCommand> m_commands;
    bool m_endsWithinLine = false;
};

} // namespace lanemap
