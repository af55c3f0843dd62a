// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/perftest_log.h"

#include "import/fields.h"
#include "import/scanning/output_scanner.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// The word after "Device         :", on a line that may hold two such settings.
std::string_view settingOf(std::string_view text, std::string_view name)
{
    const std::string_view rest = textAfterMarker(text, name).value_or("");
    const std::string_view value = rest.starts_with(':') ? trim(rest.substr(1)) : "";
    return value.substr(0, value.find(' '));
}

constexpr std::string_view refusal = "Parser function exited with Error";

class PerftestScanner : public OutputScanner {
public:
    explicit PerftestScanner(Document& document) : OutputScanner(document, GpuNumbering::Runtime) {}

    std::vector<PerftestLog> logs;

private:
    struct Columns {
        std::size_t figure = 0;
        std::optional<Rate> unit; ///< none for microseconds
    };

    std::size_t take(std::size_t line, std::string_view text) override
    {
        // People paste these lines into shell comments.
        if (text.starts_with("# "))
            text = trim(text.substr(1));
        if (text.starts_with("#bytes") && contains(text, "#iterations"))
            return takeHeadings(line, text) ? 1 : 0;
        if (containsAny(text, {"BW Test", "Latency Test"}) && startsWithAny(text, {"RDMA_", "Send", "Atomic"})) {
            log(line, m_active && (!logs.back().banner.empty() || m_columns)).banner = text;
            return 1;
        }
        if (takePreamble(line, text) || takeFailure(line, text))
            return 1;
        if (!m_active)
            return isRule(text) && containsAny(document()[line + 1], {"BW Test", "Latency Test", "Waiting for"}) ? 1
                                                                                                                 : 0;
        return takeRow(line, text) || takeAddress(text) || takeSetting(text) ? 1 : 0;
    }

    static bool isRule(std::string_view text)
    {
        return text.size() > 20 && text.find_first_not_of("-*") == std::string_view::npos;
    }

    PerftestLog& log(std::size_t line, bool fresh = false)
    {
        if (fresh)
            complete();
        if (!m_active) {
            const PastedCommand* command = document().commandAt(line);
            const bool own = command && containsAny(command->text, {"ib_write_", "ib_read_", "ib_send_", "ib_atomic_"});
            logs.push_back({.line = line, .command = own ? command : nullptr});
            m_active = true;
        }
        return logs.back();
    }

    /// What comes before the banner, and so belongs to the next log if the last has got as far as its table.
    bool takePreamble(std::size_t line, std::string_view text)
    {
        const bool waits = contains(text, "Waiting for client to connect");
        const bool rocm = text.starts_with("Using ROCm Device with ID");
        if (!waits && !rocm && !startsWithAny(text, {"initializing CUDA", "Listing all CUDA", "Picking device No."}))
            return false;
        PerftestLog& current = log(line, m_columns.has_value());
        current.waited = current.waited || waits;
        current.usesGpu = current.usesGpu || !waits;
        current.rocm = current.rocm || rocm;
        if (const auto number = numberAfter(text, rocm ? "ID:" : "device No."))
            current.gpu = number;
        return true;
    }

    bool takeFailure(std::size_t line, std::string_view text)
    {
        std::optional<RunFailure> failure;
        if (text.starts_with("Failed status")
            || (text.starts_with("Completion with error") && contains(text, "Failed status")))
            failure = completionFailure(text, line);
        else if (!document().isCommand(line) && trim(document()[line + 1]) == refusal)
            failure = {fmt::format("perftest refused its options, and tested nothing: {}", text), FailureCause::Setup,
                       line};
        else if (text == refusal)
            failure = {"perftest refused its options, and tested nothing", FailureCause::Setup, line};
        else if (text.starts_with("Port number") && contains(text, "state is"))
            failure = {std::string(text), FailureCause::PortDown, line};
        else if (containsAny(text, {"t allocate MR", "t register MR"})
                 || startsWithAny(text, {"failed to create mr", "Failed to create MR"}))
            failure = {std::string(text), FailureCause::Registration, line};
        else if (startsWithAny(text, {"Failed to modify QP", "Unable to Connect the HCA", "Did not get Message"})
                 || (m_active
                     && containsAny(text,
                                    {"Failed to complete", "Failed to exchange", "Unable to read", "Unable to init",
                                     "t read remote address", "t create IB resources", "t connect to ",
                                     "Unable to open file descriptor", "Unable to create QP", "Failed to create QP"})))
            failure = {std::string(text), FailureCause::Setup, line};
        else if (m_active && m_columns && logs.back().rows.empty() && text.starts_with("^C"))
            failure = {.reason = "it had printed no result when it was interrupted",
                       .cause = FailureCause::Silence,
                       .line = line,
                       .status = Status::Timeout};
        else if (m_active && !document().endsWithin(line))
            failure = runtimeFailure(text, line);
        if (failure)
            keepCause(log(line).failure, *failure);
        return failure || text.starts_with("Completion with error at") || (m_active && text == "^C");
    }

    bool takeHeadings(std::size_t line, std::string_view text)
    {
        // A row that has run into the headings would be lost with them.
        if (parseFigure(splitWords(text).back()))
            return false;
        Columns columns{.figure = contains(text, "#sl") ? 4U : 3U};
        if (contains(text, "average[Gb/sec]"))
            columns.unit = Rate::fromGigabits(1);
        else if (containsAny(text, {"average[MB/sec]", "average[MiB/sec]"}))
            columns.unit = Rate::fromBytesPerSecond(1 << 20); // it was a mebibyte under either name
        else if (containsAny(text, {"t_typical[usec]", "t_avg[usec]"}))
            columns.figure = contains(text, "t_typical") ? 4U : 2U;
        else
            return false;
        log(line, m_active && !logs.back().rows.empty());
        m_columns = columns;
        return true;
    }

    bool takeRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = splitWords(text);
        if (!m_columns || words.size() < 3 || !parseUnsigned(words[1]) || words[0].starts_with('0'))
            return false;
        const auto bytes = parseUnsigned(words[0]);
        if (!bytes || !(parseFigure(words[2]) || isFailedReading(words[2])))
            return false;
        PerftestLog& current = logs.back();
        if (words.size() <= m_columns->figure
            || (words.size() == m_columns->figure + 1 && figureIsCut(document(), line, 2))) {
            current.cutRow = line;
        } else if (const auto figure = parseReading(words[m_columns->figure])) {
            PerftestLog::Row row{line, Bytes{*bytes}, std::nullopt, std::nullopt};
            if (m_columns->unit)
                row.rate = *m_columns->unit * *figure;
            else
                row.latency = std::chrono::duration<double, std::micro>(*figure);
            // A server on the same terminal repeats the client's last row.
            const PerftestLog::Row* last = current.rows.empty() ? nullptr : &current.rows.back();
            if (!last || last->bytes != row.bytes || last->rate != row.rate || last->latency != row.latency)
                current.rows.push_back(row);
        } else if (const std::string_view cell = words[m_columns->figure];
                   !parseFigure(cell) || Bytes{*bytes} >= kibibytes(4)) {
            // Old versions round the rate of tiny messages to zero.
            keepCause(current.failure, missingFigure(cell, line));
        }
        return true;
    }

    bool takeAddress(std::string_view text)
    {
        PerftestLog& current = logs.back();
        if (text.starts_with("GID:")) {
            (m_remote ? current.remotePort : current.localPort) = text;
            return true;
        }
        if (!startsWithAny(text, {"local address:", "remote address:"}))
            return false;
        m_remote = text.starts_with("remote");
        const auto queue = numberAfter(text, "QPN");
        const auto sequence = numberAfter(text, "PSN");
        if (queue && sequence)
            (m_remote ? current.remoteQueues : current.localQueues).insert(fmt::format("{}/{}", *queue, *sequence));
        // Ethernet ports all have LID 0; their GID follows.
        if (const int lid = numberAfter(text, "LID").value_or(0); lid != 0)
            (m_remote ? current.remotePort : current.localPort) = std::to_string(lid);
        return true;
    }

    bool takeSetting(std::string_view text)
    {
        PerftestLog& current = logs.back();
        if (text.starts_with("Dual-port"))
            current.device = settingOf(text, "Device");
        else if (text.starts_with("Number of qps"))
            current.queuePairs = parseInt(settingOf(text, "Number of qps"));
        else if (text.starts_with("Link type"))
            current.linkType = settingOf(text, "Link type");
        else if (text.starts_with("TX depth"))
            current.sends = true;
        else
            return isRule(text) || containsAny(text, {"GPU buffer", "got completion with error"})
                || startsWithAny(text,
                                 {"Connection type",
                                  "PCIe relax",
                                  "ibv_wr",
                                  "RX depth",
                                  "CQ Moderation",
                                  "CQE Poll",
                                  "Mtu",
                                  "GID index",
                                  "Gid index",
                                  "Max inline",
                                  "Outstand reads",
                                  "rdma_cm QPs",
                                  "Data ex. method",
                                  "Use ROCm memory",
                                  "Post List",
                                  "Recv Post",
                                  "Conflicting CPU",
                                  "Disabling dynamic polling",
                                  "CUDA device",
                                  "[pid =",
                                  "creating CUDA",
                                  "making it the",
                                  "cuMemAlloc",
                                  "scnt=",
                                  "destroying current",
                                  "00000000 "});
        return true;
    }

    void complete() override
    {
        m_active = false;
        m_columns.reset();
    }

    bool m_active = false; ///< the last log goes on
    bool m_remote = false; ///< whose address came last
    std::optional<Columns> m_columns;
};

} // namespace

std::vector<PerftestLog> takePerftestLogs(Document& document)
{
    PerftestScanner scanner(document);
    scanner.scan({"#iterations", "BW Test", "Failed status", "t allocate MR", "t register MR", "Port number",
                  "Failed to modify QP", refusal});
    return std::move(scanner.logs);
}

} // namespace lanemap
