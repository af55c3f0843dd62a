// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/facts.h"

// The facts whose value is one of a closed set. fact_keys.h has the same keys as text.
namespace lanemap {

enum class SkipCause { Busy, Unsupported, Hidden, Unavailable, Unreachable };
constexpr const char* spellingOf(SkipCause value)
{
    switch (value) {
    case SkipCause::Busy:
        return "busy";
    case SkipCause::Unsupported:
        return "unsupported";
    case SkipCause::Hidden:
        return "hidden";
    case SkipCause::Unavailable:
        return "unavailable";
    case SkipCause::Unreachable:
        return "unreachable";
    }
    return nullptr;
}

enum class FailureCause { Crash, Setup, Memlock, Completion, PortDown, Registration, Hardware, Silence, NoFigure };
constexpr const char* spellingOf(FailureCause value)
{
    switch (value) {
    case FailureCause::Crash:
        return "crash";
    case FailureCause::Setup:
        return "setup";
    case FailureCause::Memlock:
        return "memlock";
    case FailureCause::Completion:
        return "completion";
    case FailureCause::PortDown:
        return "port-down";
    case FailureCause::Registration:
        return "registration";
    case FailureCause::Hardware:
        return "hardware";
    case FailureCause::Silence:
        return "silence";
    case FailureCause::NoFigure:
        return "no-figure";
    }
    return nullptr;
}

/// Found by retrying with host memory at either end.
enum class FailingEnd { From, To, Both, Fabric };
constexpr const char* spellingOf(FailingEnd value)
{
    switch (value) {
    case FailingEnd::From:
        return "from";
    case FailingEnd::To:
        return "to";
    case FailingEnd::Both:
        return "both";
    case FailingEnd::Fabric:
        return "fabric";
    }
    return nullptr;
}

enum class IommuMode { Translating, Passthrough, Off };
constexpr const char* spellingOf(IommuMode value)
{
    switch (value) {
    case IommuMode::Translating:
        return "translating";
    case IommuMode::Passthrough:
        return "passthrough";
    case IommuMode::Off:
        return "off";
    }
    return nullptr;
}

enum class ComputeMode { Default, Exclusive, Prohibited };
constexpr const char* spellingOf(ComputeMode value)
{
    switch (value) {
    case ComputeMode::Default:
        return "default";
    case ComputeMode::Exclusive:
        return "exclusive";
    case ComputeMode::Prohibited:
        return "prohibited";
    }
    return nullptr;
}

enum class RdmaStack { Distribution, Ofed };
constexpr const char* spellingOf(RdmaStack value)
{
    switch (value) {
    case RdmaStack::Distribution:
        return "distribution";
    case RdmaStack::Ofed:
        return "ofed";
    }
    return nullptr;
}

enum class RegistrationKind { DmaBuf, PeerMemory };
constexpr const char* spellingOf(RegistrationKind value)
{
    switch (value) {
    case RegistrationKind::DmaBuf:
        return "dma-buf";
    case RegistrationKind::PeerMemory:
        return "peer-memory";
    }
    return nullptr;
}

enum class MemoryKind { Host, Gpu };
constexpr const char* spellingOf(MemoryKind value)
{
    switch (value) {
    case MemoryKind::Host:
        return "host";
    case MemoryKind::Gpu:
        return "gpu";
    }
    return nullptr;
}

namespace choice {
inline constexpr FactKey<SkipCause> skipCause{"skip_cause"};
inline constexpr FactKey<FailureCause> failureCause{"failure_cause"};
inline constexpr FactKey<FailingEnd> failingEnd{"failing_end"};
inline constexpr FactKey<IommuMode> iommuMode{"iommu_mode"};
inline constexpr FactKey<ComputeMode> computeMode{"compute_mode"};
inline constexpr FactKey<RdmaStack> rdmaStack{"rdma_stack"};
inline constexpr FactKey<RegistrationKind> registration{"registration"};
inline constexpr FactKey<MemoryKind> fromMemory{"from_memory"};
inline constexpr FactKey<MemoryKind> toMemory{"to_memory"};
} // namespace choice

} // namespace lanemap
