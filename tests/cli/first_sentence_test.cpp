// SPDX-License-Identifier: GPL-3.0-or-later
// Pastes whose question has an answer although nothing in them can be judged.
#include "support/program.h"
#include "support/suite.h"

using namespace lanemap::test;

class FirstSentenceTest : public QObject {
    Q_OBJECT

private slots:
    void answers_data()
    {
        QTest::addColumn<QByteArray>("paste");
        QTest::addColumn<QString>("answer");
        QTest::newRow("matrix without NVLink")
            << QByteArray("\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tSYS\t0-7\nGPU1\tSYS\t X \t8-15\n")
            << "No NVLink joins";
        QTest::newRow("cards in a tree") << QByteArray(
            "-[0000:00]-+-01.0-[01]----00.0  NVIDIA Corporation GK210GL [Tesla K80]\n"
            "           \\-02.0-[02]----00.0  NVIDIA Corporation GK210GL [Tesla K80]\n")
                                         << "Peer copies can work among GPU0 and GPU1";
        QTest::newRow("idle link beside a complaint") << QByteArray(
            "LnkCap: Port #0, Speed 16GT/s, Width x16\nLnkSta: Speed 2.5GT/s (downgraded), Width x16 (ok)\n"
            "mytool: fatal error: no luck\n") << "normal while a GPU is idle";
    }

    void answers()
    {
        QFETCH(QByteArray, paste);
        QFETCH(QString, answer);
        const ProgramResult result = runLanemap({"check", "-", "--format", "line"}, {}, paste);
        VERIFY_CONTAINS(result.output, answer.toStdString());
        QCOMPARE(result.status, 3);
    }
};

LANEMAP_SUITE(FirstSentenceTest)
#include "first_sentence_test.moc"
