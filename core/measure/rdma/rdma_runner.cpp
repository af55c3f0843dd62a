// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/conductor.h"
#include "measure/rdma/rdma.h"
#include "measure/rdma/verbs_end.h"
#include "model/fact_keys.h"

#include <thread>

namespace lanemap {
namespace {

class RdmaRunner : public Runner {
public:
    RdmaRunner(const Machine& machine, const RdmaOptions& options, GpuMemoryAllocator allocate, bool force)
        : m_allocate([this, allocate = std::move(allocate)](const Node& gpu, Bytes size) {
              const std::scoped_lock lock(m_allocating);
              return allocate(gpu, size);
          }),
          m_conductor(machine, machine, options, [this, &machine, force](const Side&, const std::stop_token&) {
              return makeVerbsEnd(machine, m_allocate, force);
          })
    {
        prepareVerbsEnvironment();
    }

    std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) override
    {
        std::vector<Measurement> results(together.size());
        std::vector<std::jthread> threads;
        for (std::size_t index = 0; index < together.size(); ++index)
            threads.emplace_back([&, index] { results[index] = m_conductor.measure(together[index], stop); });
        threads.clear();

        // The memlock limit is the whole process's, so a test that did not fit beside others may fit alone.
        for (std::size_t index = 0; together.size() > 1 && index < together.size(); ++index) {
            if (results[index].facts.get(choice::failureCause) == FailureCause::Memlock)
                results[index] = m_conductor.measure(together[index], stop);
        }
        return stop.stop_requested() ? std::vector<Measurement>() : results;
    }

    void release() override { m_conductor.forget(); }

private:
    std::mutex m_allocating;
    GpuMemoryAllocator m_allocate;
    Conductor m_conductor;
};

} // namespace

std::unique_ptr<Runner> makeRdmaRunner(const Machine& machine, const RdmaOptions& options, GpuMemoryAllocator allocate,
                                       bool force)
{
    return std::make_unique<RdmaRunner>(machine, options, std::move(allocate), force);
}

} // namespace lanemap
