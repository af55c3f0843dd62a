// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/shapes.h"

#include "import/fields.h"
#include "model/pci.h"
#include "model/text.h"

#include <algorithm>

namespace lanemap {

std::string_view afterIndentation(std::string_view line)
{
    while (!line.empty() && (line.front() == ' ' || line.front() == '\t'))
        line.remove_prefix(1);
    return line;
}

std::string_view afterLabel(std::string_view line, std::size_t length)
{
    line.remove_prefix(length);
    return line.starts_with(' ') ? line.substr(1) : line;
}

std::string_view firstWordOf(std::string_view line)
{
    line = afterIndentation(line);
    return line.substr(0, line.find_first_of(" \t"));
}

bool isListed(std::string_view word, std::string_view list)
{
    if (word.empty())
        return false;
    for (auto at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' '))
            return true;
    }
    return false;
}

std::string shapeOf(std::string_view text)
{
    std::string shape;
    for (const char character : text) {
        if (!isDecimal(character))
            shape += character;
        else if (!shape.ends_with('0'))
            shape += '0';
    }
    return shape;
}

bool isCellValue(std::string_view word)
{
    constexpr std::size_t longestCell = 40;
    word.remove_suffix(word.ends_with(',') ? 1 : 0);
    if (word.empty() || word.size() > longestCell)
        return false;
    if (isDecimal(word.front()) && word.find_first_not_of("0123456789.,-") == std::string_view::npos)
        return true;
    return isListed(shapeOf(word),
                    "-0 x0 0x NV0 GPU0 NIC0 mlx0_0 N/A [N/A] nan -nan NaN inf X PIX PXB PHB NODE SYS SOC OK "
                    "NS CNS GNS TNS XGMI PCIE SELF True False")
        || (isDecimal(word.front()) && parseFigure(word)) || parsePciAddress(word);
}

bool looksLikeRow(std::string_view line)
{
    constexpr std::size_t longestSample = 400;
    line = trim(line.substr(0, longestSample));
    const auto fields = split(line, ',');
    const auto valuesIn = [](const std::vector<std::string_view>& cells) {
        return static_cast<std::size_t>(
            std::ranges::count_if(cells, [](std::string_view cell) { return isCellValue(trim(cell)); }));
    };
    if (fields.size() > 2 && isCellValue(trim(fields.front())) && valuesIn(fields) > 1)
        return true;
    const auto words = splitWords(line);
    return !words.empty() && 5 * valuesIn(words) >= 3 * words.size();
}

bool isOrnament(std::string_view line)
{
    return line.find_first_not_of("-=#*_+|. \t") == std::string_view::npos;
}

bool mayNameHost(std::string_view word)
{
    constexpr std::size_t longestName = 100;
    const auto isNamePart = [](char at) { return isWordCharacter(at) || contains("-._", std::string_view(&at, 1)); };
    const std::string_view plain = word.substr(0, word.find('['));
    if (plain.empty() || word.size() > longestName || !isWordCharacter(plain.front())
        || !std::ranges::all_of(plain, isNamePart) || contains(word, " "))
        return false;
    const std::string name = toLower(plain);
    if (std::ranges::none_of(name, isLetter))
        return std::ranges::count(name, '.') == 3;
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789-_.") + 1);
    constexpr std::string_view scriptWords
        = "run test step iter iteration try pass loop case trial sample stage phase check job task rank before after "
          "old "
          "new good bad h2d d2h d2d p2p out err stdout stderr log output result info debug trace notice warn warning "
          "error fatal note root main srun sbatch slurmstepd mpirun bash sh sudo ssh kernel";
    constexpr std::string_view deviceWords
        = "numa socket cpu dev device port link slot card nic hca eth ib eno ens ibs ata usb scsi bond nvme virtio x "
          "hfi irdma rxe efa rdma drm kfd amdgpu nvidia nvrm nvswitch nvidia-nvswitch nvidia-nvlink nvidia-modeset pci "
          "acpi lnksta lnkcap acsctl acscap gen";
    return !isListed(stem, scriptWords) && !isListed(stem, deviceWords) && !name.starts_with("mlx")
        && !name.starts_with("bnxt") && !isListed(shapeOf(name), "enp0s0 enp0s0f0 ens0f0 ibp0s0 ibp0s0f0 nvme0n0 i0e");
}

} // namespace lanemap
