// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/network/network_bar.h"

#include "model/standing.h"
#include "report/network/network_wording.h"
#include "report/wording.h"
#include "ui/base/dialogs.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/panels/elided_label.h"

#include <QBoxLayout>
#include <QPushButton>

namespace lanemap::ui {
namespace {

/// A title, and a line under it.
std::pair<std::string, std::string> wordsFor(const NetworkOutline& outline, const NetworkItems& items)
{
    if (items.size() > 1) {
        const auto counted = [](std::size_t count, std::string_view singular, std::string_view plural) {
            return count == 0 ? "" : countOf(count, singular, plural);
        };
        return {joinPresent({counted(items.cables.size(), "cable", "cables"),
                             counted(items.switches.size(), "switch", "switches"),
                             counted(items.hosts.size(), "host", "hosts")},
                            ", "),
                "Click one for its facts. Esc clears the selection."};
    }
    if (const Cable* cable = items.cables.empty() ? nullptr : outline.findCable(items.cables.front()))
        return {cableTitle(*cable),
                joinPresent({symptomOf(outline, *cable), standingTitle(cable->evidence.standing)}, ", ")};
    if (const OutlinedSwitch* entry = items.switches.empty() ? nullptr : outline.findSwitch(items.switches.front()))
        return {entry->label,
                cablesText(entry->cables)
                    + (entry->self->kind == SwitchKind::NvLink ? "" : ". A double click lists its ports.")};
    if (const OutlinedHost* host = items.hosts.empty() ? nullptr : outline.findHost(items.hosts.front()))
        return {joinPresent({host->name, host->tray ? placeOf(*host->tray) : ""}, ", "),
                host->onlyNamed() ? "Only its name is known. Run 'lanemap check -o host.json' there, and add that file."
                                  : join(inventoryOf(host->machine->machine), " · ")};
    return {join(inventoryOf(outline), " · "),
            outline.hosts().empty()
                ? "Click a cable or a switch for its facts."
                : "Click a cable, a switch or a host for its facts. A double click goes into a host."};
}

} // namespace

NetworkBar::NetworkBar(Session& session, NetworkSelection& selection)
    : m_selection(selection),
      m_title(new ElidedLabel),
      m_detail(new ElidedLabel),
      m_enter(new QPushButton(icon(Glyph::Server), {})),
      m_add(new QPushButton(icon(Glyph::Open), "Add its file…"))
{
    setAccessibleName("Network selection");
    QFont bold = font();
    bold.setBold(true);
    m_title->setFont(bold);
    m_detail->setForegroundRole(QPalette::PlaceholderText);
    m_enter->setAccessibleName("Go into the host");
    m_enter->setMaximumWidth(240);
    auto* lines = new QVBoxLayout;
    lines->setSpacing(3);
    lines->addWidget(m_title);
    lines->addWidget(m_detail);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(12, 6, 6, 0);
    row->addLayout(lines, 1);
    row->addWidget(m_enter);
    row->addWidget(m_add);

    connect(m_enter, &QPushButton::clicked, &selection, &NetworkSelection::enterHost);
    connect(m_add, &QPushButton::clicked, this, [this, &session] {
        chooseFile(this, "Add a snapshot of the host",
                   [&session](const QString& file) { session.add(file.toStdString()); });
    });
    connect(&selection, &NetworkSelection::changed, this, &NetworkBar::refresh);
}

void NetworkBar::refresh()
{
    if (!m_selection.outline())
        return;
    const auto [title, detail] = wordsFor(*m_selection.outline(), m_selection.items());
    m_title->setLine(qs(printable(title)));
    m_detail->setLine(qs(printable(detail)));
    const OutlinedHost* host = m_selection.host();
    m_enter->setVisible(host && !host->onlyNamed());
    m_enter->setText(host ? plainEntry("Go into " + qs(printable(host->name))) : QString());
    m_add->setVisible(host && host->onlyNamed() && m_selection.items().cables.empty());
}

} // namespace lanemap::ui
