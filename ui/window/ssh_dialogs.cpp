// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/ssh_dialogs.h"

#include "probe/target.h"
#include "ui/base/strings.h"
#include "workflow/host_list.h"
#include "workflow/sources.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>

namespace lanemap::ui {
namespace {

/// Some words, a field, a line for what is wrong with it, and two buttons.
struct QuestionDialog : QDialog {
    QuestionDialog(QWidget* parent, const QString& title, const QString& words, const QString& verb) : QDialog(parent)
    {
        setWindowTitle(title);
        setMinimumWidth(560);
        QLabel* question = paragraph(words);
        question->setTextInteractionFlags(Qt::TextSelectableByMouse);
        field->setAccessibleName(title);
        buttons->button(QDialogButtonBox::Ok)->setText(verb);
        auto* column = new QVBoxLayout(this);
        column->setContentsMargins(16, 16, 16, 12);
        column->setSpacing(10);
        for (QWidget* part : std::initializer_list<QWidget*>{question, field, problem, buttons})
            column->addWidget(part);
        problem->hide();
        connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    }

    QLineEdit* field = new QLineEdit;
    QLabel* problem = paragraph({}, Tone::Strong);
    QDialogButtonBox* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

/// Throws Error on a name that no host can have.
std::string sshSourceOf(const std::string& host)
{
    std::string source = host.starts_with("ssh://") ? host : "ssh://" + host;
    parseProbeTarget(source);
    return source;
}

/// The dialog stays, with the reason, for as long as `take` throws Error. What it took is offered next time.
void askUntilTaken(QuestionDialog* dialog, const QString& setting, const std::function<void(const std::string&)>& take)
{
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->field->setText(QSettings().value(setting).toString());
    dialog->field->selectAll();
    QObject::connect(dialog->buttons, &QDialogButtonBox::accepted, dialog, [=] {
        const QString text = dialog->field->text().trimmed();
        try {
            take(text.toStdString());
            QSettings().setValue(setting, text);
            dialog->accept();
        } catch (const Error& error) {
            dialog->problem->setText(sentence(error.what()));
            dialog->problem->show();
        }
    });
    dialog->open();
}

} // namespace

void chooseHost(QWidget* parent, const std::function<void(const std::string&)>& chosen)
{
    auto* dialog
        = new QuestionDialog(parent, "Connect",
                             "Name the server as you would to ssh. Your ssh config, agent and jump hosts "
                             "apply. Nothing is measured until you ask. fabric://HOST reads its InfiniBand fabric.",
                             "Connect");
    dialog->field->setPlaceholderText("[user@]host[:port]");
    askUntilTaken(dialog, "host", [=](const std::string& host) {
        QMetaObject::invokeMethod(
            parent, [chosen, source = isFabricSource(host) ? host : sshSourceOf(host)] { chosen(source); },
            Qt::QueuedConnection);
    });
}

void chooseHosts(QWidget* parent, const std::function<void(const std::vector<std::string>&)>& chosen)
{
    auto* dialog = new QuestionDialog(parent, "Check a fleet",
                                      "Each of these hosts gets the quick check over ssh, and is compared with its "
                                      "twins. They must let you in without a password.",
                                      "Check");
    dialog->field->setPlaceholderText("gpu[001-128]");
    askUntilTaken(dialog, "hosts", [=](const std::string& list) {
        std::vector<std::string> sources = expandHostList(list);
        std::ranges::transform(sources, sources.begin(), sshSourceOf);
        chosen(sources);
    });
}

std::optional<QString> askSshQuestion(const QString& question, const QString& kind)
{
    const bool yesOrNo = kind == "confirm" || question.contains("(yes/no");
    QuestionDialog dialog(nullptr, "ssh asks", question.trimmed(), yesOrNo ? "Yes" : "OK");
    dialog.field->setEchoMode(QLineEdit::Password);
    dialog.field->setVisible(!yesOrNo && kind != "none");
    // A stray Enter must not trust an unknown host.
    if (yesOrNo) {
        dialog.buttons->button(QDialogButtonBox::Cancel)->setDefault(true);
        dialog.buttons->button(QDialogButtonBox::Cancel)->setFocus();
    }
    QObject::connect(dialog.buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
    if (dialog.exec() != QDialog::Accepted)
        return std::nullopt;
    return yesOrNo ? "yes" : dialog.field->text();
}

} // namespace lanemap::ui
