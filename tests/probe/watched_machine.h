// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/files.h"
#include "model/snapshot_file.h"
#include "standin_gpu/standin_gpus.h"
#include "support/program.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace lanemap::test {

/// Two stand-in GPUs joined by NVLink, with a lock and a journal of their own, and ways to see what runs on them.
class WatchedMachine {
public:
    /// GPU1 does this, such as "crash" or "hang", at that action of the stand-in driver.
    explicit WatchedMachine(const char* action = "copy", const char* fault = nullptr) : m_gpus(describe(action, fault))
    {
    }

    std::filesystem::path folder() const { return m_gpus.folder(); }
    standin::Ledger ledger() const { return m_gpus.ledger(); }

    QStringList environment() const
    {
        const QString home = QString::fromStdString(folder());
        return m_gpus.environment() << "LANEMAP_LOCK_FILE=" + home + "/lock" << "XDG_STATE_HOME=" + home;
    }

    void start(QProcess& process, const QString& arguments) const
    {
        startProgram(process, lanemapProgram(), (arguments + " --format json").split(' '), environment());
    }

    Snapshot run(const QString& arguments) const
    {
        QProcess process;
        start(process, arguments);
        return finish(process);
    }

    static Snapshot finish(QProcess& process)
    {
        const ProgramResult result = finishProgram(process);
        if (result.output.empty())
            throw Error("no snapshot was printed: " + result.errors);
        Snapshot snapshot = readSnapshot(result.output);
        if (result.status != static_cast<int>(snapshot.verdict))
            throw Error(fmt::format("the exit status {} is not the verdict's", result.status));
        return snapshot;
    }

    /// Every process that has this machine in its environment.
    std::vector<pid_t> processes() const
    {
        std::vector<pid_t> found;
        for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
            const auto pid = parseInt(entry.path().filename().native());
            if (pid && contains(tryReadFile(entry.path() / "environ").value_or(""), folder().native()))
                found.push_back(*pid);
        }
        return found;
    }

    /// Waits until a probe has had one step in hand for a second, and returns it.
    pid_t awaitHungProbe() const
    {
        std::string record;
        const bool hung = QTest::qWaitFor(
            [&] {
                record = tryReadFile(folder() / "lock").value_or("");
                QTest::qWait(trim(record).empty() ? 0 : 1000);
                return !trim(record).empty() && tryReadFile(folder() / "lock") == record;
            },
            60'000);
        if (!hung)
            throw Error("no probe hangs");
        return parseInt(splitWords(record).front()).value();
    }

private:
    static nlohmann::json describe(const char* action, const char* fault)
    {
        auto machine = nlohmann::json::parse(R"({"gpus": [
            {"pci": "0000:13:00.0", "nvlinks": [{"to": "0000:23:00.0", "count": 12}]},
            {"pci": "0000:23:00.0", "nvlinks": [{"to": "0000:13:00.0", "count": 12}]}]})");
        if (fault)
            machine["gpus"][1]["runtime"]["faults"][action] = fault;
        return machine;
    }

    standin::StandinGpus m_gpus;
};

} // namespace lanemap::test
