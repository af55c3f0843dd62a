// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/complaints.h"

#include "import/paste/shapes.h"
#include "model/text.h"

#include <algorithm>
#include <array>
#include <vector>

namespace lanemap {
namespace {

constexpr std::size_t longestJudged = 600;

struct Token {
    std::string word; ///< in small letters
    std::string_view spelt;
    std::string_view after;
};

std::vector<Token> tokensOf(std::string_view line)
{
    line = line.substr(0, longestJudged);
    const auto belongs = [](char at) { return isWordCharacter(at) || at == '_' || at == '\''; };
    std::vector<Token> tokens;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const std::size_t first = at;
        while (at < line.size() && belongs(line[at]) && (at > first || line[at] != '\''))
            ++at;
        if (at > first)
            tokens.push_back(
                {toLower(line.substr(first, at - first)), line.substr(first, at - first), line.substr(at)});
    }
    return tokens;
}

bool isPersonal(std::string_view line, const std::vector<Token>& tokens)
{
    return trim(line).ends_with('?') || std::ranges::any_of(tokens, [](const Token& token) {
               const bool standsAlone = token.after.empty() || contains(" ,.!", token.after.substr(0, 1));
               return standsAlone
                   && (token.spelt == "I" || (token.spelt.size() > 1 && isSmallLetter(token.spelt[1]))
                       || contains(token.word, "'"))
                   && isListed(token.word,
                               "i i'm i've i'd i'll my me we we're we've our anyone anybody thanks hi hello "
                               "regards imo fyi colleague");
           });
}

std::ptrdiff_t smallWordsIn(const std::vector<Token>& tokens)
{
    return std::ranges::count_if(tokens, [](const Token& token) {
        return isListed(token.word,
                        "the a an is are was were be been it it's its this that these those there they but "
                        "and or so when if then after before also still only any some with have has had "
                        "does did about which what here now again since both all other just of as from you");
    });
}

/// The word at this place, or with the one after it.
bool isBadNews(const std::vector<Token>& tokens, std::size_t at)
{
    const Token& token = tokens[at];
    if (isListed(token.word,
                 "error errors fail fails failed failure failures failing fatal unable cannot can't couldn't "
                 "segfault aborted aborting killed panic ibpanic traceback exception xid sxid lost degraded "
                 "downgraded unhealthy uncorrectable corrupt corrupted corruption mismatch hung unreachable "
                 "critical faulty"))
        return true;
    if (token.spelt == "ERR" || token.spelt.ends_with("Error") || token.spelt.starts_with("cudaError")
        || token.spelt.starts_with("hipError") || contains(token.spelt, "_ERROR_") || token.spelt.ends_with("_ERR")
        || token.spelt == "TIMEOUT")
        return true;
    constexpr std::string_view phrases
        = "could-not timed-out segmentation-fault core-dumped fallen-off link-down is-down "
          "went-down not-responding not-found permission-denied bad-termination "
          "no-devices requires-reset reset-required exit-code connection-refused no-route exited-with";
    return at + 1 < tokens.size() && isListed(token.word + '-' + tokens[at + 1].word, phrases);
}

/// "no errors", "0 failed", "Errors: 0", "\"failed\": false", and titles such as "ECC Errors".
bool isNegated(const std::vector<Token>& tokens, std::size_t at)
{
    for (std::size_t back = 1; back <= std::min<std::size_t>(at, 3); ++back) {
        const Token& before = tokens[at - back];
        if (before.after.find_first_of(":,.;]") == 0)
            break;
        const bool counts = back == 1 && before.word == "0"
            && (at == 1 || !isListed(tokens[at - 2].word, "gpu device link port rank"));
        if (counts || isListed(before.word, "no without zero never nor") || (back == 1 && before.word == "not"))
            return true;
    }
    const std::string_view after = tokens[at].after;
    const bool isTitle = at + 1 < tokens.size()
        ? isListed(tokens[at + 1].word, "reporting counts counters handling")
        : tokens[at].spelt == "Errors" && tokens.size() == 2 && isLetter(tokens[0].word[0]);
    if (isTitle && !contains(after, ":"))
        return true;
    const std::size_t sign = after.find_first_of(":=");
    if (sign == std::string_view::npos && !isListed(tokens[at].word, "errors failures"))
        return false;
    const std::string_view rest = sign == std::string_view::npos ? after : after.substr(sign);
    const auto values = tokensOf(rest.substr(0, rest.find(", ")));
    const auto isNothing = [](const Token& value) {
        return isListed(value.word, "no none false null n a ok pass passed disabled enabled success not active")
            || value.word.find_first_not_of("0x") == std::string::npos;
    };
    return values.empty() ? sign != std::string_view::npos && !contains(tokens[at].spelt, "ERROR")
                          : std::ranges::all_of(values, isNothing);
}

/// Whether the word is written as programs write it, and people do not: "FAILED", "error 9", "failed:", "CudaError".
bool isShouted(const std::vector<Token>& tokens, std::size_t at)
{
    const Token& token = tokens[at];
    const bool capitals = std::ranges::none_of(token.spelt, isSmallLetter);
    const bool compound = token.spelt.size() > 5 && contains(token.spelt.substr(1), "Error");
    return capitals || compound || (token.after.starts_with(": ") && at + 1 < tokens.size());
}

bool isSourceCode(std::string_view line)
{
    line = trim(line);
    return line.ends_with(");") || line.ends_with(") {") || line.starts_with("//") || line.starts_with("#include")
        || line.starts_with("http");
}

/// What healthy machines print every day.
bool isKnownHarmless(std::string_view line)
{
    constexpr auto remarks = std::to_array<std::string_view>(
        {"sysfs_read_vpd", "libkmod resources", "couldn't load driver", "cannot change locale",
         "Could not chdir to home", "sudo: unable to resolve host", "ibv_exp_query_device"});
    return std::ranges::any_of(remarks, [&](std::string_view remark) { return contains(line, remark); });
}

} // namespace

bool isProse(std::string_view line)
{
    const auto tokens = tokensOf(line);
    return isPersonal(line, tokens) || (smallWordsIn(tokens) >= 2 && 5 * smallWordsIn(tokens) >= std::ssize(tokens));
}

bool opensWithComplaint(std::string_view line)
{
    const auto tokens = tokensOf(line);
    return !tokens.empty() && isBadNews(tokens, 0) && !isNegated(tokens, 0)
        && (!isSmallLetter(tokens.front().spelt.front()) || isShouted(tokens, 0))
        && !isListed(tokens.front().word, "errors failures failing fails");
}

bool isComplaint(std::string_view line, bool inParagraph)
{
    const auto tokens = tokensOf(line);
    if (tokens.empty() || isSourceCode(line) || isKnownHarmless(line) || isPersonal(line, tokens))
        return false;
    bool complains = false;
    bool shouts = false;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        const bool warns
            = isListed(tokens[at].word, "warn warning") && (at == 0 || isShouted(tokens, at)) && mentionsHardware(line);
        if (warns || (isBadNews(tokens, at) && !isNegated(tokens, at))) {
            complains = true;
            shouts = shouts || warns || isShouted(tokens, at);
        }
    }
    // "Error log:" heads what follows.
    if (!complains || (trim(line).ends_with(':') && !shouts && tokens.front().word != "traceback"))
        return false;
    // A program puts its name first, and a person a word such as "Issue:".
    const std::string_view first = firstWordOf(line);
    const bool isCaption = first.size() > 2 && !isSmallLetter(first.front())
        && std::ranges::all_of(first.substr(1, first.size() - 2), isSmallLetter);
    const bool named = (first.ends_with(':') && !isCaption) || first.starts_with('[') || first == "NVIDIA-SMI";
    if (opensWithComplaint(line) || (named && !isListed(tokens.front().word, "re note edit update ps")))
        return true;
    return shouts ? smallWordsIn(tokens) < 4
                  : !inParagraph && !isProse(line) && !isListed(tokens.front().word, "subject re");
}

bool mentionsHardware(std::string_view line)
{
    return std::ranges::any_of(tokensOf(line), [](const Token& token) {
        const std::string_view stem = std::string_view(token.word).substr(0, token.word.find_first_of("0123456789_"));
        return isListed(stem,
                        "gpu gpus cuda nvidia nvrm nvml nvlink nvswitch nccl rccl rocm hip hsa amdgpu kfd xgmi pcie "
                        "pcieport aer mlx ib ibv infiniband rdma roce hca ecc xid sxid fabricmanager");
    });
}

} // namespace lanemap
