// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/export_preview.h"

#include "model/error.h"
#include "ui/base/picture.h"
#include "ui/base/strings.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QEvent>
#include <QLabel>
#include <QPushButton>

#include <algorithm>
#include <utility>
#include <vector>

namespace lanemap::ui {

ExportPreview::ExportPreview(QWidget* parent, Subject subject, ExportChoices& choices)
    : QDialog(parent), m_subject(std::move(subject)), m_choices(choices), m_picture(paragraph())
{
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(m_subject.title);
    setAccessibleName("Export preview");
    m_picture->setAccessibleName("Preview");
    m_picture->setAlignment(Qt::AlignCenter);
    m_picture->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    m_picture->setMinimumSize(320, 200);
    m_picture->installEventFilter(this);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* save = buttons->addButton("&Save…", QDialogButtonBox::AcceptRole);
    if (!m_subject.isReport) {
        connect(buttons->addButton("&Copy", QDialogButtonBox::ActionRole), &QPushButton::clicked, this, [this] {
            emit copyRequested();
            reject();
        });
    }
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* row = new QHBoxLayout;
    row->addLayout(makeChoices());
    row->addWidget(buttons, 1);
    auto* column = new QVBoxLayout(this);
    column->addWidget(m_picture, 1);
    if (!m_subject.note.isEmpty())
        column->addWidget(paragraph(m_subject.note, Tone::Muted));
    column->addLayout(row);
    save->setDefault(true);
    save->setFocus();
    resize(parent->window()->size() * 0.88);
    redraw();
}

QLayout* ExportPreview::makeChoices()
{
    auto* row = new QHBoxLayout;
    row->setSpacing(16);
    const auto addBox = [&](const QString& text, const QString& tip, bool ExportChoices::* choice, bool applies) {
        auto* box = new QCheckBox(text);
        // On a dark window, the style's empty box cannot be seen.
        QPalette colours = box->palette();
        colours.setColor(QPalette::Base, colours.button().color().lighter(130));
        box->setPalette(colours);
        box->setToolTip(tip);
        box->setEnabled(applies);
        box->setChecked(applies && m_choices.*choice);
        connect(box, &QCheckBox::toggled, this, [this, choice](bool on) {
            m_choices.*choice = on;
            redraw();
        });
        row->addWidget(box);
    };
    addBox("&Route", "Draws the selected route, with its result", &ExportChoices::withRoute, m_subject.hasRoute);
    addBox("&Anonymize", "Leaves out host names, serial numbers, UUIDs and GUIDs", &ExportChoices::anonymized, true);

    std::vector<std::optional<Palette>> palettes{Palette::Light, Palette::Dark};
    QStringList titles{"Light", "Dark"};
    if (m_subject.isReport) {
        palettes.emplace_back();
        titles.append("As the reader's browser");
    }
    const auto current = std::ranges::find(palettes, m_choices.palette);
    auto* themes = new QComboBox;
    themes->setAccessibleName("Theme");
    themes->addItems(titles);
    themes->setCurrentIndex(current == palettes.end() ? 0 : static_cast<int>(current - palettes.begin()));
    connect(themes, &QComboBox::currentIndexChanged, this, [this, palettes](int index) {
        m_choices.palette = palettes.at(static_cast<std::size_t>(index));
        redraw();
    });
    row->addWidget(themes);
    return row;
}

void ExportPreview::redraw()
{
    try {
        m_svg = m_subject.svg();
        m_image = renderPicture(m_svg);
        showPicture();
    } catch (const Error& error) {
        m_image = {};
        m_picture->setText(sentence(error.what()));
    }
}

void ExportPreview::showPicture()
{
    if (m_image.isNull())
        return;
    const double density = devicePixelRatioF();
    const QSize room = (m_picture->size() * density).boundedTo(m_image.size());
    QPixmap shown = QPixmap::fromImage(m_image.scaled(room, Qt::KeepAspectRatio, Qt::SmoothTransformation));
    shown.setDevicePixelRatio(density);
    m_picture->setPixmap(shown);
}

bool ExportPreview::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Resize)
        showPicture();
    return QDialog::eventFilter(watched, event);
}

} // namespace lanemap::ui
