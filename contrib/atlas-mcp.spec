# Build it from a release archive: rpmbuild -tb atlas-mcp-VERSION.tar.gz
Name:           atlas-mcp
Version:        0.2.0
Release:        1%{?dist}
Summary:        Sandboxed MCP server and runner for a development stack
License:        ISC
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libevent_core) >= 2.1
BuildRequires:  pkgconfig(libpcre2-8) >= 10.34
BuildRequires:  pkgconfig(libseccomp) >= 2.5.2
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(openssl)
BuildRequires:  pkgconfig(yaml-0.1)
Requires:       bubblewrap
Recommends:     ca-certificates
Suggests:       openssh-clients

%description
atlas runs the services of a project in a sandbox, and lets a coding agent see
and steer them over the Model Context Protocol: whether an edit worked, states,
logs, errors, restarts and the project's own actions. Each part of the server
is a process of its own, which seccomp and Landlock confine.

%prep
%autosetup

%build
%configure --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install

# The unit tests alone: a build machine need not allow what the others do.
%check
%make_build check e2e_tests=true

%files
%license COPYING
%doc %{_docdir}/%{name}
%{_bindir}/atlas
%{_libexecdir}/%{name}
%{_mandir}/man[157]/atlas*
%{_datadir}/bash-completion/completions/atlas.bash
%{_datadir}/fish/vendor_completions.d/atlas.fish
%{_datadir}/zsh/site-functions/_atlas
