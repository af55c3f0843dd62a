// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/infiniband/mad_messages.h"
#include "import/reader.h"
#include "model/network.h"

#include <functional>
#include <memory>

namespace lanemap {

/// One output of one of InfiniBand's tools, while it is being read.
class FabricListing {
public:
    /// How a line fits.
    enum class Fit {
        Foreign,
        Taken,
        Unreadable, ///< it is of this format, but nothing of it was believed
        Another,    ///< it starts the next output
    };
    using Factory = std::function<std::unique_ptr<FabricListing>()>;

    FabricListing(const Document& document, std::string_view tool) : m_document(document), m_tool(tool) {}
    virtual ~FabricListing() = default;

    /// Reads every output, with the libraries' messages in and around it, if the text holds one of the markers.
    static std::vector<ReaderOutput> readAll(Document& document, std::initializer_list<std::string_view> markers,
                                             const Factory& make);

protected:
    virtual Fit take(std::size_t line, std::string_view text) = 0;
    /// Completes the network once the last line is taken.
    virtual void finish() = 0;
    /// Whether this text can only be the rest of the row above, though by its looks it is a line of its own.
    virtual bool continuesRow(std::string_view /*text*/) const { return false; }
    /// Whether the output goes on under another command of the same host.
    virtual bool spansCommands() const { return false; }

    const Document& document() const { return m_document; }
    Source sourceAt(std::size_t line) const;
    void note(NoticeKind kind, std::string text);

    /// The command above the output, if it runs this tool with one of these options.
    bool ranWith(std::initializer_list<std::string_view> options) const;
    /// Whether lines are missing or unreadable between the last one that was taken and this one.
    bool followsGap(std::size_t line) const;
    /// Whether that is so anywhere in the output so far.
    bool hasGaps() const { return m_hasGaps || m_filtered; }
    /// Whether a filter may have taken out headings, and left their rows under others.
    bool mayLackHeadings() const { return m_mayLackHeadings; }
    bool isFiltered() const { return m_filtered; }

    /// Adds the sweep, with the silences as its timeouts.
    FabricSweep& addSweep(SweepKind kind, bool whole);

    Network m_network;
    std::vector<Silence> m_silences;
    Moment m_time; ///< when the tool says that it ran

private:
    class Scan;

    void startAt(std::size_t line);
    void hear(std::size_t line, MadMessage message);
    void giveUpOn(std::size_t line);

    const Document& m_document;
    std::string_view m_tool;
    ReaderOutput m_output;
    std::vector<std::size_t> m_lines; ///< those to claim
    const PastedCommand* m_command = nullptr;
    std::optional<std::size_t> m_lastTaken;
    std::size_t m_quoted = 0;
    bool m_afterUnreadable = false;
    bool m_hasGaps = false;
    bool m_filtered = false;
    bool m_mayLackHeadings = false;
};

template <class Listing>
std::vector<ReaderOutput> readFabricListings(Document& document, std::initializer_list<std::string_view> markers)
{
    return FabricListing::readAll(document, markers, [&] { return std::make_unique<Listing>(document); });
}

} // namespace lanemap
