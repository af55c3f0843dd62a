// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/corpus.h"

#include "model/files.h"

#include <QProcess>
#include <QTemporaryDir>

namespace lanemap::test {

std::vector<std::filesystem::path> corpusFiles(const std::vector<std::string>& folders)
{
    std::vector<std::filesystem::path> files;
    const std::filesystem::path corpus = environmentValue("LANEMAP_CORPUS").value_or("");
    if (corpus.empty())
        return files;
    for (const std::string& folder : folders) {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(corpus / folder)) {
            if (entry.is_regular_file())
                files.push_back(entry.path());
        }
    }
    std::ranges::sort(files);
    return files;
}

Snapshot openCorpusFile(const std::filesystem::path& file)
{
    if (file.stem().extension() != ".tar")
        return Workbench(std::vector{file.string()}, {}).snapshot();
    const QTemporaryDir folder;
    QProcess::execute("tar", {"-xf", QString::fromStdString(file), "-C", folder.path()});
    std::filesystem::path root = folder.path().toStdString();
    if (!std::filesystem::exists(root / "sys"))
        root = std::filesystem::directory_iterator(root)->path();
    return Workbench(std::vector{root.string()}, {}).snapshot();
}

} // namespace lanemap::test
