# Wraps the portable build: see build-portable. RHEL 7's rpm cannot unpack zstd.
%define _binary_payload w9.gzdio
%define _build_id_links none
%define __os_install_post %{nil}
%define _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: lanemap
Version: %{lanemap_version}
Release: 1
Summary: Draws, measures and judges the links of GPU servers
License: GPL-3.0-or-later
AutoReqProv: no
Requires: glibc >= 2.17
Suggests: infiniband-diags

%description
Lanemap discovers how a GPU server is wired, measures its links, and says which
link is slow and why, or that nothing is wrong. This is the command line.

%install
cp -a %{tree}/. %{buildroot}

%files
/usr/bin/lanemap*
/usr/share/bash-completion/completions/lanemap
/usr/share/lanemap
/usr/share/man/man1/lanemap.1*
%doc /usr/share/doc/lanemap
