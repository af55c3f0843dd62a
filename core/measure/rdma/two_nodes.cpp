// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/two_nodes.h"

#include "measure/rdma/conductor.h"
#include "measure/rdma/verbs_end.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {

// NOLINTBEGIN(readability-identifier-naming)
inline void to_json(nlohmann::json& message, const std::optional<RegistrationKind>& kind)
{
    message = kind ? nameOf(*kind) : "";
}

inline void from_json(const nlohmann::json& message, std::optional<RegistrationKind>& kind)
{
    kind = parseEnum<RegistrationKind>(message.get<std::string>());
}
// NOLINTEND(readability-identifier-naming)

// Both probes speak one version of the protocol, which their greetings have settled.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EndSpec, test, source, duplex, roundTrip, trial, hca, port, memory, messageBytes,
                                   queuePairs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gid, index, bytes, roceVersion)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EndCard, port, ethernet, needsGlobalRoute, lid, gids, partitionKeys, mtu,
                                   readsAsRequester, readsAsResponder, queuePairs, firstPacket, outboxAddress,
                                   inboxAddress, key, seed, registration, contendedBy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PortReport, errorGrowth, otherTraffic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FabricPath, global, own, peer, mtu, ownKeyIndex, peerKeyIndex, trafficClass,
                                   serviceLevel)

namespace {

using Message = nlohmann::json;

std::string lineOf(const Message& message)
{
    return message.dump(-1, ' ', false, Message::error_handler_t::replace);
}

/// An end in another process.
class RelayedEnd : public RdmaEnd {
public:
    RelayedEnd(const RdmaChannel& channel, std::stop_token stop) : m_channel(channel), m_stop(std::move(stop)) {}

    ~RelayedEnd() override
    {
        try {
            if (m_opened && !m_stop.stop_requested())
                call<Message>({{"step", "close"}});
        } catch (const Error&) {
            // A probe that is gone holds nothing.
        }
    }

    EndCard open(const EndSpec& spec) override
    {
        m_opened = true;
        return call<EndCard>({{"step", "open"}, {"spec", spec}});
    }

    void connect(const EndCard& peer, const FabricPath& path) override
    {
        call<Message>({{"step", "connect"}, {"peer", peer}, {"path", path}});
    }

    /// Only the user's own cancelling reaches the probe. Of the other end's failure it learns through the fabric.
    std::vector<double> run(std::stop_token /*abandon*/) override
    {
        return call<std::vector<double>>({{"step", "run"}});
    }

    void verify() override { call<Message>({{"step", "verify"}}); }
    PortReport reportPort() override { return call<PortReport>({{"step", "report-port"}}); }
    void checkPort() override { call<Message>({{"step", "check-port"}}); }

private:
    std::string relay(const Message& request)
    {
        try {
            // A new probe would know nothing of this test.
            if (!m_loss)
                return m_channel(lineOf(request), m_stop);
        } catch (const RdmaError& error) {
            m_loss = error;
        } catch (const Error& error) {
            m_loss.emplace(Trouble::ProbeLost, error.what());
        }
        throw RdmaError(*m_loss);
    }

    template <class Result> Result call(const Message& request)
    {
        const std::string line = relay(request);
        try {
            const Message answer = Message::parse(line);
            if (!answer.contains("trouble"))
                return answer.at("result").get<Result>();
            const auto trouble = parseEnum<Trouble>(answer.at("trouble").get<std::string>()).value_or(Trouble::Setup);
            RdmaError error(trouble, printable(answer.at("reason").get<std::string>()));
            error.completionStatus = answer.at("status").get<int>();
            error.vendorSyndrome = answer.at("syndrome").get<std::uint32_t>();
            throw RdmaError(error);
        } catch (const Message::exception&) {
            m_loss.emplace(Trouble::ProbeLost, "the probe's answer makes no sense: is it the same version of Lanemap?");
        }
        throw RdmaError(*m_loss);
    }

    const RdmaChannel& m_channel;
    std::stop_token m_stop;
    bool m_opened = false;
    std::optional<RdmaError> m_loss;
};

class EndServer {
public:
    EndServer(const Machine& machine, ServedGpus gpus) : m_machine(machine), m_gpus(std::move(gpus)) {}

    std::string answer(const std::string& request, std::stop_token stop)
    {
        try {
            return lineOf({{"result", carryOut(Message::parse(request), std::move(stop))}});
        } catch (const RdmaError& error) {
            return refusal(error);
        } catch (const std::exception& error) {
            return refusal({Trouble::Setup, std::string("the probe cannot follow the request: ") + error.what()});
        }
    }

private:
    static std::string refusal(const RdmaError& error)
    {
        return lineOf({{"trouble", nameOf(error.trouble)},
                       {"reason", error.what()},
                       {"status", error.completionStatus},
                       {"syndrome", error.vendorSyndrome}});
    }

    EndCard open(const EndSpec& spec)
    {
        m_end = makeVerbsEnd(m_machine, m_gpus.allocate, m_gpus.force);
        const Node* memory = m_machine.findNode(NodeId(spec.memory));
        const std::string users = memory && memory->kind == NodeKind::Gpu ? m_gpus.admit(*memory) : "";
        EndCard card = m_end->open(spec);
        card.contendedBy = users;
        return card;
    }

    Message carryOut(const Message& request, std::stop_token stop)
    {
        const auto step = request.at("step").get<std::string>();
        if (step == "open")
            return open(request.at("spec").get<EndSpec>());
        if (!m_end)
            throw RdmaError(Trouble::ProbeLost, "the probe was lost, and its successor has no test open");
        if (step == "run")
            return m_end->run(std::move(stop));
        if (step == "report-port")
            return m_end->reportPort();
        if (step == "connect")
            m_end->connect(request.at("peer").get<EndCard>(), request.at("path").get<FabricPath>());
        else if (step == "verify")
            m_end->verify();
        else if (step == "check-port")
            m_end->checkPort();
        else if (step == "close")
            m_end.reset();
        else
            throw Error("there is no step " + step);
        return nullptr;
    }

    const Machine& m_machine;
    ServedGpus m_gpus;
    std::unique_ptr<RdmaEnd> m_end;
};

class PairRunner : public Runner {
public:
    PairRunner(const Machine& machine, RdmaChannel here, const Machine& peer, RdmaChannel there,
               const RdmaOptions& options, std::function<void()> atStartingLine)
        : m_here(std::move(here)),
          m_there(std::move(there)),
          m_conductor(machine, peer, options, [this](const Side& side, std::stop_token stop) {
              return std::make_unique<RelayedEnd>(side.host.empty() ? m_here : m_there, std::move(stop));
          })
    {
        m_conductor.atStartingLine = std::move(atStartingLine);
    }

    std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) override
    {
        std::vector<Measurement> results;
        for (const TestCase& test : together) {
            const TestEnds ends = endsOf(test);
            results.push_back(ends.from.isLocal() == ends.to.isLocal()
                                  ? resultOf(test, Status::Failed, "a test between two nodes needs an end on each")
                                  : m_conductor.measure(test, stop));
            if (stop.stop_requested())
                return {};
        }
        return results;
    }

    void release() override { m_conductor.forget(); }

private:
    RdmaChannel m_here;
    RdmaChannel m_there;
    Conductor m_conductor;
};

} // namespace

RdmaService makeRdmaService(const Machine& machine, ServedGpus gpus)
{
    prepareVerbsEnvironment();
    return std::bind_front(&EndServer::answer, std::make_shared<EndServer>(machine, std::move(gpus)));
}

std::unique_ptr<Runner> makeRdmaPairRunner(const Machine& machine, RdmaChannel here, const Machine& peer,
                                           RdmaChannel there, const RdmaOptions& options,
                                           std::function<void()> atStartingLine)
{
    return std::make_unique<PairRunner>(machine, std::move(here), peer, std::move(there), options,
                                        std::move(atStartingLine));
}

} // namespace lanemap
