// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/encoding.h"
#include "import/pastes.h"
#include "model/snapshot_file.h"

#include <QStringEncoder>

using namespace lanemap;
using namespace lanemap::test;

class EncodingTest : public QObject {
    Q_OBJECT

    static std::string marked(const std::string& text, QStringConverter::Encoding encoding)
    {
        QStringEncoder encoder(encoding, QStringConverter::Flag::WriteBom);
        return QByteArray(encoder(QString::fromStdString(text))).toStdString();
    }

private slots:
    void aMarkNamesTheEncoding()
    {
        using enum QStringConverter::Encoding;
        const Snapshot plain = openFixture("smi-query.csv");
        for (const auto encoding : {Utf8, Utf16LE, Utf16BE, Utf32LE, Utf32BE}) {
            COMPARE_TEXT(decodeText(marked("Größe 𝄞\n", encoding)), "Größe 𝄞\n");
            COMPARE_TEXT(digestOf(openPaste(marked(fixtureText("smi-query.csv"), encoding))), digestOf(plain));
            COMPARE_TEXT(digestOf(openPaste(marked(writeSnapshot(plain), encoding))), digestOf(plain));
        }
    }

    void aStrayByteCostsOnlyItself()
    {
        COMPARE_TEXT(decodeText("Gr\xf6n \xe2\x82"), "Gr\ufffdn \ufffd");
        const std::string whole = digestOf(openFixture("nvbandwidth.txt"));
        COMPARE_TEXT(digestOf(openPaste("Gr\xfc\xdf dich,\n" + fixtureText("nvbandwidth.txt") + "\xe2\x82")), whole);
        // Windows-1252's non-breaking space.
        COMPARE_TEXT(digestOf(openPaste(replaced(fixtureText("nvbandwidth.txt"), "  ", "\xa0 "))), whole);
    }
};

LANEMAP_SUITE(EncodingTest)
#include "encoding_test.moc"
