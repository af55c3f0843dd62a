// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/inquiry.h"
#include "diagnose/locate/tomography.h"

namespace lanemap {

/// Something that can hold a transfer back: a link, or a piece of a device that the graph has no one link for.
struct Part {
    enum class Kind {
        Link,
        Attachment, ///< whatever joins a device to the machine, where that is unknown
        Fabric,     ///< all of a GPU's links to the NVSwitches
        Port,       ///< an HCA's port and cable
    };
    Kind kind = Kind::Link;
    const Link* link = nullptr;
    const Node* device = nullptr;

    PartRecord record;

    bool is(LinkKind linkKind) const { return link && link->kind == linkKind; }
};

/// One transfer that ran alone, and how it compares.
struct Path {
    const Reading* reading = nullptr;
    std::vector<Crossing> crossings;
    Rate reference;          ///< what it should have reached; zero if nothing says
    bool bySiblings = false; ///< the reference is what like paths reach, rather than the expected rate
    bool loose = false;      ///< more than the links decides its rate
    Severity severity = Severity::Note;
    Rate least;                ///< the lowest rate that would raise no alarm
    std::optional<Rate> burst; ///< it was held back, but a short sample at this rate clears its links

    const Measurement& test() const { return *reading->measurement; }
    Rate rate() const { return reading->rate; }
    double share() const { return rate() / reference; }
    bool slow() const { return severity != Severity::Note; }
};

struct PathSurvey {
    std::vector<Part> parts;
    std::vector<Path> paths;
};

/// Gathers the host, peer and RDMA transfers, judges each, and notes what they prove of every part.
PathSurvey surveyPaths(const Inquiry& inquiry);
/// Sets each path's reference and severity.
void judgePaths(const Inquiry& inquiry, std::vector<Path>& paths);

/// Writes into the inquiry's evidence what each path was held against, and what it proves of its links.
void recordProof(Inquiry& inquiry, const PathSurvey& survey);
/// Tells of the rates that are low and yet blame no link, and what they wait on.
void reportLowRates(Inquiry& inquiry, const PathSurvey& survey);
/// A finding about these paths, with the slowest as its evidence.
Finding& reportPaths(Inquiry& inquiry, Rule rule, Severity severity, std::string summary,
                     std::vector<const Path*> paths);
/// Their GPUs and HCAs.
std::vector<NodeId> devicesOn(const Inquiry& inquiry, const std::vector<const Path*>& paths);

/// Parts that no measurement tells apart, with the slow paths that they explain.
struct Blame {
    std::vector<const Part*> parts;
    std::vector<const Path*> paths;
    bool seen = false;
};

struct Explanation {
    std::vector<Blame> blames;
    std::vector<const Path*> unexplained; ///< slow, although each of their parts has carried more
};

Explanation explainSlowPaths(const Inquiry& inquiry, const PathSurvey& survey);
/// Blames of one kind that make one finding, as when several GPUs each have a slow link of their own.
struct SlowLinks {
    std::vector<Blame> blames; ///< the parts of each likeliest first
    std::vector<Rate> rates;   ///< one for each blame
    Rate reference;
    const Path* lead = nullptr; ///< the path that best shows the loss
    Severity severity = Severity::Warning;
    bool own = false; ///< a suspect belongs to one device alone
    std::vector<NodeId> affected;
    std::vector<TestCase> followUps;
};

std::vector<SlowLinks> groupBlames(const Inquiry& inquiry, std::vector<Blame> blames);
void recordBlame(Inquiry& inquiry, const SlowLinks& slow);
/// Words the finding.
void reportSlowLinks(Inquiry& inquiry, const SlowLinks& slow);
std::vector<const Link*> linksOf(const Machine& machine, const Blame& blame);
/// The paths that best show the loss: host copies before peer copies, and those before RDMA.
std::vector<const Path*> leadingPaths(const Blame& blame);
/// Whether a PCIe link's width and generation are known, and as designed.
bool readsFull(const Inquiry& inquiry, const Link& link);

/// Tests, not yet run, that cross some of the suspects and spare the others.
std::vector<TestCase> separatingTests(const Inquiry& inquiry, const std::vector<const Link*>& suspects,
                                      const std::vector<NodeId>& affected, Rate slowRate);

} // namespace lanemap
