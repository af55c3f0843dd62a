// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/recent.h"

#include "ui/base/strings.h"
#include "workflow/sources.h"

#include <QFileInfo>
#include <QSettings>

namespace lanemap::ui {

std::vector<RecentSources> recentSources()
{
    std::vector<RecentSources> entries;
    for (const QVariant& stored : QSettings().value("recent").toList()) {
        RecentSources entry;
        QStringList names;
        for (const QString& source : stored.toStringList()) {
            const bool isFile = source.startsWith('/');
            entry.sources.push_back(source.toStdString());
            names.append(isFile ? QFileInfo(source).fileName() : source);
            entry.place = isFile ? QFileInfo(source).path() : "A live machine";
        }
        entry.title = names.join(" + ");
        if (!names.isEmpty())
            entries.push_back(std::move(entry));
    }
    return entries;
}

void rememberSources(const std::vector<std::string>& sources)
{
    constexpr qsizetype mostKept = 8;
    QStringList entry;
    for (const std::string& source : sources) {
        if (source == "-" || exampleNameOf(source))
            return;
        entry.append(isMeasurableSource(source) || isFabricSource(source) ? qs(source)
                                                                          : QFileInfo(qs(source)).absoluteFilePath());
    }
    if (entry.isEmpty() || entry == QStringList("local"))
        return;
    QVariantList entries = QSettings().value("recent").toList();
    entries.removeIf([&](const QVariant& other) { return other.toStringList() == entry; });
    entries.prepend(entry);
    QSettings().setValue("recent", entries.mid(0, mostKept));
}

void forgetSources()
{
    QSettings().remove("recent");
}

} // namespace lanemap::ui
