// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/machines.h"
#include "support/suite.h"

namespace lanemap::test {

std::string logFixture(const std::string& name);
/// Read as any file of that name is, and diagnosed.
Snapshot judgeBytes(const std::string& bytes, const std::string& name = "log.txt");
/// With the first `from` replaced. Throws Error if there is none.
std::string withText(std::string text, std::string_view from, std::string_view to);
/// "[ 5000.000000] NVRM: Xid (PCI:0000:65:00): 79, ...", with its newline.
std::string xidLine(int code, std::string_view rest = "pid=7, name=python", std::string_view bus = "65");

enum class Packer { Gzip, Xz, Zstd, Bzip2, Tar, Zip };
using PackedFiles = std::vector<std::pair<std::string, std::string>>;

std::string compressed(Packer packer, const std::string& bytes);
std::string archived(Packer packer, const PackedFiles& files);

} // namespace lanemap::test
