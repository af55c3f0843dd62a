// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"
#include "import/scanning/text_matrix.h"

#include <set>
#include <utility>

namespace lanemap {

/// Reads the outputs of one tool in a single pass. A reader derives from this, and says what each line means.
class OutputScanner {
public:
    OutputScanner(Document& document, GpuNumbering numbering) : m_document(document), m_numbering(numbering) {}
    virtual ~OutputScanner() = default;

    /// Does nothing unless one of the markers stands somewhere in the text.
    std::vector<ReaderOutput> scan(std::initializer_list<std::string_view> markers);
    /// Hands over what has been read so far.
    std::vector<ReaderOutput> readings() { return std::exchange(m_closed, {}); }

protected:
    /// Is given each unclaimed line, trimmed. Returns how many lines from there on it understood.
    virtual std::size_t take(std::size_t line, std::string_view text) = 0;
    /// Is given each line that an earlier reader has claimed.
    virtual void overhear(std::size_t /*line*/, std::string_view /*text*/) {}
    /// Adds what is still pending to the open reading, and forgets it.
    virtual void complete() {}
    /// A new command ends the output above it.
    virtual void commandFollows() { close(); }

    Document& document() { return m_document; }
    bool isOpen() const { return m_open.has_value(); }
    /// The open reading. If there is none, one starts at this line.
    ReaderOutput& reading(std::size_t line);
    /// Of the open reading.
    Machine& machine() { return reading(0).snapshot.machine; }
    void close();

    /// The command that printed the open reading, if it is pasted and names the program.
    const PastedCommand* commandOf(std::string_view program) const;
    /// The GPU with this number, added if need be. Throws Error if no machine has such a number.
    Node& gpu(int number, std::optional<GpuVendor> vendor, std::size_t line);
    /// The adapter with this verbs name, added if need be. Throws Error if there are too many.
    Node& adapter(std::string_view name, std::size_t line);
    NodeId numaNode(int number, std::size_t line);
    Measurement& measure(const TestCase& test, std::size_t line);
    void statePeerAccess(const NodeId& from, const NodeId& to, bool access, std::size_t line);
    /// For a line among those that take() is about to return, which is no part of the output.
    void leaveUnclaimed(std::size_t line) { m_strays.push_back(line); }
    /// Notes what the matrix lacks, and leaves other programs' lines within it unclaimed.
    void accept(const TextMatrix& matrix);
    /// For a row that is surely this tool's and cannot be read. Unless the text is cut there, it may hide a fault.
    void noteBadRow(std::size_t line);
    /// Says it once for each reading.
    void note(NoticeKind kind, const std::string& text, std::size_t line);

private:
    Document& m_document;
    GpuNumbering m_numbering;
    std::optional<ReaderOutput> m_open;
    std::vector<ReaderOutput> m_closed;
    std::set<std::pair<std::string, std::string>> m_statedPairs;
    std::vector<std::size_t> m_strays;
};

/// More GPUs than one benchmark process can see.
inline constexpr int gpusPerRunLimit = 256;

/// Whether the text stops inside this line's last figure, which the tool prints with this many decimals.
bool figureIsCut(const Document& document, std::size_t line, std::size_t decimals);
/// A figure above zero, and small enough to be a rate or a time.
std::optional<double> parseReading(std::string_view word);
/// Whether a tool printed this for want of a rate or a time: 0, nan, inf, or a word such as ERR.
bool isFailedReading(std::string_view word);
/// The whole number that follows the marker, such as 9 in "error 9, vendor". A leading 0x makes it hexadecimal.
std::optional<int> numberAfter(std::string_view text, std::string_view marker);
bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts);
bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> parts);
/// The words of a row, whether spaces or the bars of a drawn table part them.
std::vector<std::string_view> tableWords(std::string_view text);
/// Reads "0000:47:00.0", and the shorter "0000:47:00" and "0d:0.0" that benchmarks print.
std::optional<PciAddress> parseLooseAddress(std::string_view text);

} // namespace lanemap
