wardcell(1)

# NAME

wardcell - run programs with only the files, network and variables that a policy grants

# SYNOPSIS

*wardcell run* [_policy options_] *--* _command_ [_argument_...]

*wardcell* _subcommand_ [_option_...] [_argument_...]

*wardcell* [_subcommand_] *--help*

*wardcell --version*

# DESCRIPTION

Wardcell starts a program in a Linux sandbox, without root or a daemon. With no
options, the program can change the current project and commit to it, can read
the system's programs and libraries, and has no network:

```
wardcell run -- make
```

When a program needs more, ask why it was refused, and grant that much:

```
wardcell explain read ~/datasets
wardcell run --read ~/datasets -- make
```

Lasting rules go into the project's _.wardcell.sbx_. *wardcell.sbx*(5)
describes the language, and how the files combine.

# POLICY OPTIONS

*run*, *check*, *show*, *explain*, *diff* and *learn* take these. All but
*--profile* may be repeated.

*-p*, *--profile* _name_
	Start from this profile instead of *default*.

*-f*, *--fragment* _name_|_file_
	Add a fragment by name, or every fragment of a file. It is a file if it
	contains a slash or ends in _.sbx_.

*--without* _name_
	Take away a fragment's grants, as a workspace file's *without* does. For
	*editor-files* and *login-files*, it lifts their denies.

*--ceiling* _file_
	Add the ceilings of a file to those of the user and the machine. No option
	takes a ceiling away.

*-w*, *--workspace* _directory_
	Name a workspace root. Without this option, the root is the closest
	directory at or above the current one that holds _.wardcell.sbx_ or _.git_,
	or failing that the current one. Two such defaults are refused: the home
	directory or one above it, if a rule grants *$WORKSPACE*; and a shared
	directory such as _/tmp_ in which another user left the marker.

*--read* _path_, *--write* _path_
	Grant one path. It may be relative, and is never a pattern. With a final
	slash, *--write* creates the directory. Without one the path must exist,
	unless its directory is writable anyway.

	A path that looks like a pattern, a variable or a list, such as '\*.txt', is
	refused unless a file has that very name.

*--tcp* _host_:_port_
	Grant connections, as *allow_tcp* does.

*--http* '_method_ _host_[:_port_]/_path_'
	Grant requests, as *allow_http* does.

*--inbound* _port_
	Let the host reach a server inside on this port, as *allow_inbound* does.

*--env* _name_
	Pass a variable, or those that match a pattern.

*--resolve* _name_=_address_
	Take this address for the name instead of asking DNS. The name still needs
	a grant.

# SUBCOMMANDS

## run

Runs the command in the sandbox. Options end at *--*, or at the command's name.
Wardcell itself writes only to standard error. If something was denied, a summary
says what to do:

```
wardcell: the command failed after these denials:
  write /srv/out/report.9 and 8 more: no grant
    next: add `fs { allow_write "/srv/out" }`
```

Denials that one rule would end share a line. For a new file or a temporary name,
the rule grants its directory. In a directory such as _~_, it grants only the new
file's name with a star after it. For a program, it grants its package and its
interpreter. No rule is proposed that a ceiling would cut.

A file outside every grant just looks absent, so the summary knows of it only if
an argument names it, or with *--log*. With no network rule, it names hosts only
with *--log*. It leaves out reads of a denied file that does not exist.
A run that can write none of the host's files may have no
supervisor of its system calls, and then misses refused writes and namespaces.

After a success the summary has at most three entries, for refused writes,
connections and namespaces. It leaves out what programs try in passing, such as
Python's bytecode caches and a shell's history, and writes that would fail
outside too.

*--stage*
	Leave the workspace and its git directories untouched, and keep the changes
	in the workspace's stage, where the next staged run sees them. Other
	writable grants are written at once. _docs/stage.md_ has the details.

*--backend* _name_
	Enforce the policy with *namespaces* or with *landlock*. The default,
	*auto*, takes namespaces wherever they work. *doctor*, *check* and *show* have
	this option too. See *BACKENDS*.

*--timeout* _seconds_
	End the command, and all that it started, after this long.

*--log* _file_
	Append a line of JSON for each denial, and for each allowed connection and
	request. Paths that simply have no grant are included, which makes opening
	and examining files slower.

*-q*, *--quiet*
	Leave out the summary.

## ps

Lists your running sandboxes, each with its ID, start, workspace and command,
and what *grant* has added. The ID is the process number of its *wardcell*.
*--json* prints JSON.

## grant

```
wardcell grant --tcp localhost:8080
wardcell grant --http 'GET docs.example.com/**' 4711
```

Adds *--tcp* and *--http* rules to a sandbox that is running, until it ends. It
takes the one in the current workspace, or in that of *-w*. If there are
several, give an ID from *ps*. The rules are in force when *grant* returns; a
stopped run takes them when it continues.

*wardcell run* must have started the sandbox with some network grant. A rule
that a deny cancels or a ceiling cuts is refused, and then none is added. A deny
that covers only a part of the rule goes on holding. A granted request gets no
injected header. A run takes up to 100 grants, and nothing inside a sandbox can
make one.

## changes

Lists what staged runs have added, changed, removed and renamed, and marks each
path that has also changed outside the stage. Like *apply* and *discard*, it
loads no policy, and takes *-w* _directory_ for another workspace's stage.

*--patch*
	Print a diff in git's format, without the files in _.git_.

*--json*
	Print JSON. *apply* has this option too.

## apply

Makes the staged changes in the workspace, and drops the stage. If you have
changed one of the same paths meanwhile, it names them, changes nothing and exits
with 1. If it is killed or the disk is full, run it again.

*--force*
	Let the stage's version win such a conflict.

## discard

Drops the stage.

*--force*
	Do so even if it is half applied, which can lose a renamed file.

## check

Loads the policy, plans a launch, and reports the errors, up to 20. Nothing
runs. A valid policy may still draw warnings, which leave the status at 0:

- a grant that a deny cancels, or that a ceiling cuts;
- *allow_write* on a single file;
- a grant through a link that is not followed;
- a ceiling that allows *$WORKSPACE* and has no *workspace_roots*;
- a path with an invisible character;
- a fragment that nothing selects (an error if it has a deny), or a *without* that removes nothing;
- a _.git_ file whose repository does not point back.

To find cancelled and cut grants, it tries each grant's most general members,
such as the top of a tree and the ends of a range. A deny that only carves
something out draws no warning.

*--assume-trusted*
	Load a _.wardcell.sbx_ that is not approved yet, which is otherwise an
	error. *show*, *explain* and *diff* have this option too; *run* does not.

## show

Prints each rule of the request and of every ceiling, with its file and line and
the mechanism that enforces it. Below a grant come the paths that it stands for
here, where their links lead, and whatever cancels or cuts it.

*--json*
	Print JSON. *explain* and *diff* have this option too.

## explain

Answers one query with the code that enforces the policy: allowed or denied, the
deciding rules, and the rule to add if only a grant is lacking. It opens no
connection, so it takes a name to have a public address unless *--resolve* gives
one.

*read* _path_, *write* _path_
	A file or directory. Links are followed as they would be inside.

*unix* _path_, *device* _path_
	A Unix socket of the host's, or a device node.

*tcp* _host_:_port_
	A connection whose bytes pass uninspected.

*http* _method_ _url_
	One request. The method of a WebSocket upgrade is *WS*.

*inbound* _port_
	A connection from the host to a listener inside.

*limit* _name_ [_amount_]
	Whether the run may use that much of *processes*, *scratch* or *memory*.
	Without an amount, it shows the limit that holds.

*env* _name_, *syscall* _name_
	A variable, or a system call. Where some arguments are refused, a note says
	which. *unshare* is denied, since a sandbox cannot make namespaces.

## diff

*wardcell diff* _old_ _new_ decides whether the file _new_ permits anything that
_old_ does not, and prints an example query for each change. _docs/review.md_
has the details of this command, *learn* and *fmt*.

*--git* _revision_
	Instead of two files, compare the workspace's _.wardcell.sbx_ at that
	revision with the present one.

## learn

Runs a command as *run* does, but with everything permitted that no deny or
ceiling forbids, and writes a fragment with the grants that it lacked. Use it
only on a command that you trust.

*-o*, *--output* _file_
	Where to write the fragment. Required.

*--force*
	Replace the file if it exists.

## init

Looks for Node.js, Python, Rust, Go and Java projects in the workspace root and
the directories right below it, and writes and prints a commented
_.wardcell.sbx_ for them. An existing file is kept. *-w* selects another
workspace.

Package registries get *GET* and *HEAD*, so nothing can be published. They come
from your own npm, pnpm, pip, Go and Maven, and from the configuration of Yarn,
cargo and uv. Each tool is asked in a sandbox that cannot read the project, write,
or connect.
Where a host cannot be learnt, as for Gradle, or for the downloads of a cargo
that has fetched nothing yet, a commented line says what to fill in.

Your mirrors and the tools' default registries get *allow_local* if their
addresses are not public. Mirrors also get variables that point the tool at
them. The scopes of npm and Yarn, cargo's source replacement and
Maven's settings need a file instead, which *init* writes below
_~/.local/share/wardcell/mirrors/_. It holds no credential and serves only this
machine. A URL's user, password and query are never copied, nor is a path that
looks like a token; a commented *inject_headers* line shows how to log in.

A host that only the project's files name is marked and reported. It is left
commented out if it could lead to a private address. If it is on a private
network, *init* reports the *allow_local* line that it needs.

*--print*
	Print the policy and write the mirror files, but not _.wardcell.sbx_.

## trust

Checks the workspace's _.wardcell.sbx_, prints it, shows what it permits beyond
the version that was last approved, and approves it. On a terminal it asks
first, also when its output is piped to a pager; in a script it does not. The
approval covers those exact bytes at that path. *-w* selects another workspace.

If the file is gone, *trust* accepts its absence. Either way it shows, and ends,
the restrictions of earlier versions that runs have used. An earlier approval
lasts only if another local branch has that text as a regular file, so that you
can switch between them; *trust* names those branches. A run can put back any
text that is approved.

*-y*, *--yes*
	Do not ask.

*--revoke*
	Withdraw every approval of the file.

## list

Lists the profiles and fragments, with their descriptions. *wardcell list*
_name_ prints the source of one, or of the *base*.

## cache

```
wardcell cache
wardcell cache clean --gone
```

Lists what *cache* rules have kept for each workspace, with sizes, largest
first. *wardcell cache clean* removes the caches of the current workspace, or
those with the IDs that follow. It leaves those that a running sandbox uses, and
then exits with 1. A cache from Wardcell 0.1.0 shows its paths after its next
run; until then its workspace is named only if it is the current one or has an
approved policy.

*-w*, *--workspace* _directory_
	Choose this workspace.

*--gone*
	Choose the workspaces that no longer exist.

*--all*
	Choose every workspace.

*--json*
	List as JSON.

## fmt

*wardcell fmt* _file_... rewrites policy files in the canonical layout, and
keeps their comments.

*--check*
	Change nothing, and list the files that would change.

## doctor

Reports which backend is used, which kernel features this machine offers, and how
to get those that are missing. Inside a sandbox it says so, and tries nothing.

# BACKENDS

Where user namespaces are forbidden, as in a Docker container, Wardcell enforces
the same policy with Landlock and seccomp alone. That needs no capability and no
change to the container. *doctor* says which backend is used, and why. A rule that
is refused stops the run with status 125. These are the differences:

[< *What*
:< *namespaces*
:< *landlock*
|  A path with no grant
:  Does not exist
:  Cannot be opened, listed or changed, also if it holds a grant. A link may still be followed to a file that has a grant. A regular file looks missing, but directories, links and devices show, and so does any file to a _stat_ by a relative path. A directory on the *PATH* gets a stand-in
|  Private directories, such as _/tmp_ and *HOME*, and the files that Wardcell provides
:  Are at their usual paths
:  Are elsewhere, and variables such as *TMPDIR* and *HOME* say where. The usual paths serve too if they are spelled plainly from _/_, but not to execute a file, or to enter a directory that the host lacks. _readlink_ and _realpath_ find them only if the policy has a *cache*
|  A *cache*, and a grant in *HOME* or in a private directory
:  Is a mount
:  Is a symbolic link, so _find_ and _rm -r_ stop at it, and _.._ leads elsewhere
|  Where *scratch* and *cache* may be
:  Anywhere
:  In the temporary directory, in the home directory, or where the variable that starts the rule leads. Refused elsewhere, and inside a workspace or a writable grant that does not cover *HOME*, unless that variable names the directory itself. A *scratch* in a *cache* serves one run at a time. The backends do not share caches
|  *--stage*
:  Enforced
:  Refused
|  Limits on *processes* and *scratch*
:  Enforced, with defaults
:  Refused. In place of the defaults, the container's own limits apply
|  A file of git's that is reviewed, such as the list of a rebase
:  Keeps its inode while it is written
:  Is written as a draft, which an editor may take for another file
|  Another run's private directories
:  Do not exist
:  Lie in that run's temporary directory. A grant that shows the host's directory there shows them too
|  Other processes
:  Do not exist
:  Their numbers show in _/proc_, and their sockets in _/proc/net_. The host's network interfaces show too. Root cannot write in _/proc_, even to its own entries
|  A port that the command listens on
:  In the sandbox's own network
:  On a loopback address of the sandbox's own, which a program outside could look up and dial, and which an accepted connection has as its own. Taken, if one outside listens there on all addresses
|  UDP, and Unix datagram sockets
:  Work inside
:  Only as a _socketpair_. Names are looked up by TCP. musl cannot, and finds only the first 256 that the policy spells out
|  System V IPC, POSIX message queues
:  Private
:  Fail with *ENOSYS*
|  Becoming not dumpable
:  Works
:  Fails with *EPERM*
|  _openat2_, core files and a program's own Landlock rules
:  Work under a policy that needs no guard
:  Never work
|  What the host mounts inside a grant during the run
:  Does not appear
:  Appears, with that grant
|  A default ACL
:  Overrides the umask
:  The umask applies too
|  A device node inside a file grant
:  Cannot be opened
:  Opens, if its mount allows devices

# TERMINAL

The command gets a pseudo-terminal of its own in place of yours, also as
_/dev/tty_. Size, colour, the mouse, Ctrl-C, Ctrl-Z and *fg* work as usual.
Pipes and files pass unchanged.

Escape sequences that act outside the window are dropped, such as those for the
clipboard and for notifications, and so are images. Your terminal's modes and
title are restored when the command stops or ends, however it ends.

A run in the background reads nothing. A line that you type ahead stays for your
shell, unless the command waits for input or has changed its terminal's
settings. Enter on an empty line hands it to the command in any case.

A socket that is a standard stream reaches its peer alone, and an unconnected
one nothing. One that listens is refused.

# EXIT STATUS

*run* and *learn* exit with the command's own status, or:

[[ 124
:[ The timeout ended it
|  125
:  Wardcell failed or was misused, and nothing ran; or it had to end the run, and said why
|  126
:  The command cannot be executed
|  127
:  The command was not found
|  128+N
:  Signal N ended it

The other subcommands exit with:

[[ 0
:[ Yes: valid, allowed, no wider, formatted, approved, granted
|  1
:  No: denied, wider, not formatted, declined, in conflict, refused
|  2
:  An error

# JSON

A _rule_ has *file*, *line*, *fragment*, *layer* and *text*. The layer is
*base*, *fragment*, *workspace*, *ceiling*, *option*, *grant* or *protected*; for
the last three, the first three keys are null. In any string, a byte that is not UTF-8
is spelt \\xNN.

*explain*
	*decision* is "allow" or "deny", *rules* lists the deciding rules, and
	*hint* is the next step or null. *target* is what was judged, such as a
	file's real path, *reason* says why in words, and *note* is a caveat or null.

*show*
	*workspaces* and *git_dirs* list paths, and *rules* the request's rules.
	Each of *ceilings* has *name*, *file*, *line* and *rules*. Here a rule also
	has *enforced_by*; *cut*, which says what takes it away or is null; and
	*paths*, each with *path*, *real*, *exists* and *refused_link*.

*diff*
	*widens* and *narrows* list changes. Each has a *rule*, and a *query* such
	as ["read", "/a/b"] that *explain* answers differently for the two files.
	The query is null where none can show the change. *example*, *resolve* and
	*note* then say what it applies to; each may be null.

*ps*
	A list. Each sandbox has *id*, *started*, *workspace*, *workspaces*,
	*directory*, *command* as a list of words, *takes_grants*, and *grants* such
	as "tcp localhost:8080".

*cache*
	A list. Each workspace has *id*, *workspace*, *gone*, *used*, *bytes* and
	*caches*, each with *path* and *bytes*. A name that is unknown is null.

*changes*, *apply*
	*workspace* is a path, and *changes* a list. Each has *kind* ("added",
	"changed", "removed" or "renamed"), *type* ("file", "directory", "link",
	"fifo" or "socket") and *path*, which is relative inside the workspace.
	*from*, *mode* and *old_mode* such as "0644", a link's *target*, and the
	reason for a *conflict* may be null. *apply* adds *applied*, true or false.

*--log*
	Each line has *time*, *decision*, *kind*, *target* and *rule*, which may be
	null. The kind is the first word of a query, *dns*, or *grant* for a
	rule that *wardcell grant* has added. Header values and
	query strings are never logged.

# ENVIRONMENT

*XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	Replace _~/.config_ and _~/.local/state_ in the paths below, if absolute.

*SSL_CERT_FILE*, *SSL_CERT_DIR*
	The roots against which servers' certificates are verified, instead of the
	system's.

*HTTP_PROXY*, *HTTPS_PROXY*, *ALL_PROXY*, *NO_PROXY*
	A proxy through which allowed traffic leaves.

*NO_COLOR*
	Turns off colour, which is otherwise used on a terminal.

*WARDCELL_BACKEND*
	The backend, unless *--backend* is given.

*WARDCELL_LANDLOCK_ABI*
	Use no Landlock feature newer than this version. For tests.

# FILES

_~/.config/wardcell/_, _/etc/wardcell/_
	The user's and the machine's policies: _base.sbx_, _ceiling.sbx_,
	_fragments/NAME.sbx_ and _profiles/NAME.sbx_. A file that is there and
	cannot be read is an error.

_.wardcell.sbx_
	A project's policy, in its root.

_~/.local/state/wardcell/_
	Approvals in _trust/_ and _also-trusted/_; the workspace files that runs have
	started with in _used/_; the contents of *cache* directories in _caches/_;
	and the key with which requests are inspected. Any of these may be deleted
	between runs; deleting _used/_ accepts every change that only drops
	restrictions.

_~/.local/state/wardcell/stages/_
	The changes of staged runs, until *apply* or *discard*.

_~/.local/state/wardcell/kept/_
	What commands moved into scratch space, in a directory for each run. Wardcell
	never deletes it.

_/dev/wardcell/policy_, _/dev/wardcell/denials_
	Inside a sandbox: its rules, and what it was recently denied.

# SEE ALSO

*wardcell.sbx*(5)
