// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/files.h"
#include "model/snapshot_file.h"
#include "support/machines.h"
#include "support/program.h"
#include "ui/base/theme.h"
#include "ui/user.h"
#include "ui/window/export_preview.h"

#include <QStandardPaths>

using namespace lanemap;
using test::User;

/// An export is ready for a ticket.
class ExportPreviewTest : public QObject {
    Q_OBJECT

    static std::string previewed(User& user)
    {
        return dynamic_cast<ui::ExportPreview&>(user.widget("Export preview")).svg();
    }

    static std::string background(Palette palette) { return toString(colourOf(Ink::Background, palette)); }

    static void toggle(User& user, const QString& name) { QTest::keyClick(&user.widget(name), Qt::Key_Space); }

private slots:
    void theFileIsWhatThePreviewShowed()
    {
        Snapshot snapshot = test::checkedExample("half-bandwidth");
        snapshot.machine.name = "secret-host";
        snapshot.machine.origin = MachineOrigin::Live;
        User user;
        ui::applyScheme(ui::Scheme::Dark);
        user.drop(user.write("node.json", writeSnapshot(snapshot)));
        user.clickDevice("numa0");
        user.clickDevice("gpu2");
        user.press("Ctrl+Shift+E");
        const std::string first = previewed(user);
        const std::string lit = "stroke=\"" + toString(colourOf(Ink::Highlight, Palette::Light));
        VERIFY_CONTAINS(first, lit);
        VERIFY_CONTAINS(first, "secret-host");
        VERIFY_CONTAINS(first, toString(*snapshot.machine.node(gpuId(2)).pci));
        QVERIFY(!contains(first, background(Palette::Dark)));

        toggle(user, "Route");
        QVERIFY(!contains(previewed(user), lit));
        toggle(user, "Anonymize");
        QVERIFY(!contains(previewed(user), "secret-host"));
        user.pickFromList("Theme", "Dark");
        const std::string last = previewed(user);
        VERIFY_CONTAINS(last, background(Palette::Dark));
        user.press("Return");
        user.answerFileDialog(user.path("ticket.svg"));
        QCOMPARE(readFile(user.path("ticket.svg").toStdString()), last);
    }

    void aPdfHasRealText()
    {
        const QTemporaryDir folder;
        const auto made = test::runScript("lanemap export example:hgx-h100 --route numa0,gpu2 -o diagram.pdf &&"
                                          "lanemap export example:dgx-1 --plot paths -o plot.pdf",
                                          folder.path());
        QVERIFY2(made.status == 0, made.errors.c_str());
        for (const char* name : {"diagram.pdf", "plot.pdf"}) {
            const std::string pdf = readFile(folder.filePath(name).toStdString());
            QVERIFY(pdf.size() < 300'000 && contains(pdf, "/ToUnicode"));
        }
        if (QStandardPaths::findExecutable("pdftotext").isEmpty())
            QSKIP("pdftotext is not installed");
        for (const char* name : {"diagram.pdf", "plot.pdf"}) {
            const std::string text = test::runScript(std::string("pdftotext ") + name + " -", folder.path()).output;
            for (int gpu = 0; gpu < 8; ++gpu)
                VERIFY_CONTAINS(text, "GPU" + std::to_string(gpu));
        }
    }
};

LANEMAP_SUITE(ExportPreviewTest)
#include "export_test.moc"
