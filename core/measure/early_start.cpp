// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/early_start.h"

#include "vendor/gpu_driver.h"
#include "vendor/hip/hip_environment.h"

#include <thread>

namespace lanemap {

void startGpuLibraryEarly()
{
    // The environment must not change once CUDA may be reading it.
    prepareHipEnvironment();
    std::thread([] {
        try {
            loadCudaDriver();
        } catch (const Error&) {
            return; // a test that needs it will say why it does not start
        }
    }).detach();
}

} // namespace lanemap
