// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/machine_tab.h"

#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/session/scope.h"
#include "ui/watch/live_watch.h"
#include "ui/window/explorer.h"
#include "ui/window/exporter.h"

#include <QLabel>

namespace lanemap::ui {

MachineTab::MachineTab(ExportChoices& choices)
    : m_waiting(paragraph({}, Tone::Muted)),
      m_explorer(new Explorer(m_session, m_selection)),
      m_exporter(new Exporter(m_session, m_selection, *m_explorer, choices))
{
    m_waiting->setAlignment(Qt::AlignCenter);
    m_waiting->setFocusPolicy(Qt::StrongFocus);
    addWidget(m_waiting);
    addWidget(m_explorer);
    setFocusProxy(m_waiting);
    connect(&m_session, &Session::opened, this, [this] {
        // Not hasFocus(), which is false until the desktop has made the window active.
        const bool hadFocus = window()->focusWidget() == m_waiting;
        setCurrentWidget(m_explorer);
        setFocusProxy(m_explorer);
        if (hadFocus)
            setFocus();
    });
}

MachineTab::~MachineTab()
{
    // It refers to the session, which would otherwise go first.
    delete m_explorer;
}

void MachineTab::open(const Opening& opening)
{
    m_session.open(opening);
    m_waiting->setText(m_session.worker().title() + "…");
}

QString MachineTab::title() const
{
    return m_session.isOpen() ? m_session.title() : "Opening…";
}

QIcon MachineTab::badge()
{
    if (m_session.worker().isBusy())
        return icon(Glyph::Run, Ink::Highlight);
    const Snapshot& whole = m_session.whole();
    if (m_session.watch().isRunning() && whole.verdict == Verdict::Ok)
        return icon(Glyph::Watch, Ink::Highlight);
    return verdictIcon(whole.verdict, isTestedThroughout(whole));
}

} // namespace lanemap::ui
