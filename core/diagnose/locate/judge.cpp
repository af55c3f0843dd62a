// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/locate/paths.h"

namespace lanemap {
namespace {

// How far below its siblings a healthy path may lie, beyond the usual scatter.
constexpr double looseAllowance = 0.7;
constexpr double otherModelAllowance = 0.76;
constexpr double unknownModelAllowance = 0.4;
/// Soft-RoCE runs as fast as the CPU has time for.
constexpr double softwareAllowance = 0.6;

// Other guests load a virtual machine's uplinks unseen: healthy cloud H100s have run at 77% of their usual rate.
constexpr double guestAllowance = 0.85;
/// Healthy siblings lie within this share of the fastest.
constexpr double healthyScatter = 0.88;
/// A path this near its own expectation is not slow, however well its siblings do.
constexpr double nearExpectation = 0.9;

/// Equal for paths that should run alike, if their devices are alike too.
std::string kinOf(const Machine& machine, const Path& path)
{
    const Measurement& test = path.test();
    const auto kindAt = [&](const NodeId& end, FactKey<MemoryKind> memory) {
        const Node* node = machine.findNode(end);
        return node ? node->kind == NodeKind::Gpu : test.facts.get(memory) == MemoryKind::Gpu;
    };
    const auto [from, to] = endsOf(test);
    const std::array flags{test.duplex,
                           !test.to.empty() && test.driver == test.to,
                           test.peerAccess == false,
                           isLoopback(test),
                           from.isLocal(),
                           to.isLocal(),
                           path.loose,
                           kindAt(test.from, choice::fromMemory),
                           kindAt(test.to, choice::toMemory),
                           path.reading->route.crosses(LinkKind::Socket)};
    std::string key{static_cast<char>(test.test), static_cast<char>(test.engine)};
    for (const bool flag : flags)
        key += flag ? '1' : '0';
    const auto& expected = path.reading->expected;
    // With no expectation, nothing says that two sizes both fill the route.
    key += expected ? formatFigure(expected->typical.gbPerSecond())
                    : std::to_string(test.bytes.value_or(Bytes()).count) + "B";
    return key + test.source.reader;
}

std::string modelsOn(const Machine& machine, const Path& path)
{
    std::vector<std::string> models;
    for (const NodeId& id : devicesOf(path.test())) {
        if (const Node* node = machine.findNode(id))
            appendOnce(models, node->model);
    }
    std::ranges::sort(models);
    return join(models, "|");
}

/// A slow link is slow in every sample. Other work on the host leaves gaps, in which a sample runs at full rate.
void clearByBurst(Path& path)
{
    const auto peak = path.test().facts.get(fact::peakRate);
    const auto& expected = path.reading->expected;
    const Rate full = expected ? expected->typical : path.reference;
    if (peak && (path.slow() || path.rate() < full * healthyShare) && *peak >= full.gbPerSecond() * nearExpectation) {
        path.burst = Rate::fromGbPerSecond(*peak);
        path.severity = Severity::Note;
    }
}

/// Paths that should run alike.
class Siblings {
public:
    void add(const Path& path)
    {
        m_rates.push_back(path.rate());
        if (!m_first)
            m_first = &path.test();
        m_several = m_several || m_first->from != path.test().from || m_first->to != path.test().to
            || m_first->via != path.test().via;
    }

    /// The middle of the fastest group, which holds even when most are slow. Nothing for a lone cell.
    std::optional<Rate> healthyRate()
    {
        if (!m_healthy && m_several) {
            const Rate best = std::ranges::max(m_rates);
            std::erase_if(m_rates, [&](Rate rate) { return rate < best * healthyScatter; });
            m_healthy = upperMedian(m_rates);
        }
        return m_healthy;
    }

private:
    std::vector<Rate> m_rates;
    const Measurement* m_first = nullptr;
    bool m_several = false;
    std::optional<Rate> m_healthy;
};

class PathJudge {
public:
    explicit PathJudge(const Inquiry& inquiry)
        : m_virtual(inquiry.isVirtual()),
          m_strict(inquiry.snapshot.policy.strict),
          m_imported(inquiry.machine.origin == MachineOrigin::Imported),
          m_warning(inquiry.threshold(Threshold::SlowWarning)),
          m_fault(inquiry.threshold(Threshold::SlowFault)),
          m_siblingWarning(inquiry.threshold(Threshold::SiblingWarning))
    {
    }

    void againstExpectation(Path& path) const
    {
        const auto& expected = path.reading->expected;
        if (!expected)
            return;
        path.reference = expected->typical;
        const bool certain = !expected->assumed && !path.loose && !m_virtual && isLocal(path.test());
        // A pasted rate with nothing about its slot is as likely as not from a cloud.
        const bool mayBeGuest = m_virtual || (m_imported && expected->assumed);
        const Rate full = m_strict && !path.loose ? expected->typical
                                                  : expected->low / healthyShare * (mayBeGuest ? guestAllowance : 1);
        path.least = full * std::max(m_warning, m_fault);
        path.severity = severityOf(path.rate() / full, m_warning, certain);
    }

    void againstSiblings(Path& path, std::optional<Rate> healthy, double allowance) const
    {
        if (!healthy)
            return;
        const auto& expected = path.reading->expected;
        const bool certain = (expected || isHostCopy(path.test().test)) && isLocal(path.test());
        const Rate full = *healthy * allowance * (m_virtual ? guestAllowance : 1) * (path.loose ? looseAllowance : 1);
        Severity severity = severityOf(path.rate() / full, m_siblingWarning, certain);
        // Siblings that do unusually well do not make this one slow.
        const Rate enough = expected ? expected->typical * std::max(nearExpectation, m_siblingWarning) : *healthy;
        if (path.rate() >= enough)
            severity = Severity::Note;
        path.least = std::max(path.least, std::min(full * m_siblingWarning, enough));
        const bool asGrave = severity == path.severity && path.slow() && !path.bySiblings && *healthy >= expected->low;
        if (severity > path.severity || asGrave || path.reference == Rate()) {
            path.reference = *healthy;
            path.bySiblings = true;
            path.severity = severity;
        }
    }

private:
    Severity severityOf(double share, double warning, bool certain) const
    {
        if (share < m_fault && certain)
            return Severity::Fault;
        return share < std::max(warning, m_fault) ? Severity::Warning : Severity::Note;
    }

    bool m_virtual;
    bool m_strict;
    bool m_imported;
    double m_warning;
    double m_fault;
    double m_siblingWarning;
};

} // namespace

void judgePaths(const Inquiry& inquiry, std::vector<Path>& paths)
{
    std::unordered_map<std::string, Siblings> groups;
    std::vector<std::pair<Siblings*, Siblings*>> groupsOf;
    for (Path& path : paths) {
        const auto& expected = path.reading->expected;
        path.loose = path.test().duplex || (expected ? expected->loose : !isHostCopy(path.test().test));
        const std::string kin = kinOf(inquiry.machine, path);
        groupsOf.emplace_back(&groups[kin + '/' + modelsOn(inquiry.machine, path)], &groups[kin]);
        // A foreign RDMA run that names no adapter has no siblings.
        if (path.crossings.empty())
            continue;
        groupsOf.back().first->add(path);
        groupsOf.back().second->add(path);
    }
    const PathJudge judge(inquiry);
    for (std::size_t index = 0; index < paths.size(); ++index) {
        Path& path = paths[index];
        const auto [sameModels, anyModels] = groupsOf[index];
        judge.againstExpectation(path);
        if (path.crossings.empty())
            continue;
        const bool inSoftware = std::ranges::any_of(path.test().via, [&](const NodeId& id) {
            const Node* hca = inquiry.machine.findNode(id);
            return hca && isSoftwareAdapter(*hca);
        });
        judge.againstSiblings(path, sameModels->healthyRate(), inSoftware ? softwareAllowance : 1);
        judge.againstSiblings(path, anyModels->healthyRate(),
                              path.reading->expected ? otherModelAllowance : unknownModelAllowance);
        clearByBurst(path);
    }
}

} // namespace lanemap
