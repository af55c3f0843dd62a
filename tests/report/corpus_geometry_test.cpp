// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/corpus.h"
#include "report/flaws.h"
#include "support/suite.h"

using namespace lanemap;

class CorpusGeometryTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (test::corpusFiles().empty())
            QSKIP("LANEMAP_CORPUS names no folder of real machines");
    }

    void everyMachineIsTidyAndFitsALaptop_data()
    {
        QTest::addColumn<QString>("file");
        for (const std::filesystem::path& file : test::corpusFiles())
            QTest::newRow(file.filename().c_str()) << QString::fromStdString(file);
    }

    void everyMachineIsTidyAndFitsALaptop()
    {
        QFETCH(QString, file);
        Snapshot snapshot;
        const std::string error = test::errorOf([&] { snapshot = test::openCorpusFile(file.toStdString()); });
        QVERIFY2(error.empty(), error.c_str());
        const std::string flaws = test::flawsOfEveryView(snapshot);
        QVERIFY2(flaws.empty(), flaws.c_str());
    }

    void everyFabricsMapIsTidy()
    {
        for (const std::filesystem::path& file : test::corpusFiles({"fabrics"})) {
            if (file.extension() != ".txt")
                continue;
            const std::string flaws = test::flawsOfEveryMap(test::openCorpusFile(file));
            QVERIFY2(flaws.empty(), (file.string() + '\n' + flaws).c_str());
        }
    }
};

LANEMAP_SUITE(CorpusGeometryTest)
#include "corpus_geometry_test.moc"
