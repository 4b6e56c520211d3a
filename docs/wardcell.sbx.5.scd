wardcell.sbx(5)

# NAME

wardcell.sbx - the policy language of Wardcell

# DESCRIPTION

A policy says which files, network destinations and variables a sandboxed
program gets. This _.wardcell.sbx_ adds to the default profile:

```
workspace {
  use ["no-dotenv"]
  fs {
    allow_read ["~/datasets"]
    deny_write ["$WORKSPACE/migrations"]
    cache      ["~/.cache/builder"]
  }
  net {
    allow_http "models.example.com" {
      allow_requests ["POST /v2/answers"]
      inject_headers { X-Api-Key "${env.MODEL_KEY}" }
    }
    allow_tcp ["localhost:5432"]
  }
  env {
    allow ["BUILD_*"]
    set { MODE "test" }
  }
}
```

Five rules hold throughout:

. What is not granted is denied.
. Leaving something out never widens a policy. Remove any part of a grant, and
  the result permits no more, or is an error.
. A deny wins over every grant, wherever either is written.
. Grants add up, in any order. Only *without* removes one, and never from the
  base.
. A mistake, or a rule that the machine cannot enforce, stops the run before the
  program starts. The message gives the line.

In a container some rules are refused, and private directories lie elsewhere. See
*BACKENDS* in *wardcell*(1).

# SYNTAX

A file is a series of blocks. A block is a name, perhaps a label in quotes, and
braces around fields and other blocks. A field is a name, then one value or a
list of them in square brackets, separated by commas; a final comma is allowed.
A value is a string or, for a port or a count, a number. Fields and blocks may be repeated,
and then add up.

A string stands in double quotes on one line. A backslash escapes a quote or a
backslash, and *$$* is a plain dollar sign. A comment runs from *#* to the end
of the line. Files are UTF-8; a byte-order mark, tabs and the kind of line end
make no difference.

# LAYERS

There are four top-level blocks. Each may have a *description*, and may *use* a
list of fragments. All but a profile may hold the blocks *fs*, *net*, *env*,
*limits* and *native*.

*fragment* "_name_"
	A set of rules, in _fragments/NAME.sbx_ or in any other policy file.

*profile* "_name_"
	A choice of fragments, in _profiles/NAME.sbx_.

*workspace*
	A project's rules, in its _.wardcell.sbx_.

*ceiling* "_name_"
	An outer limit, in _ceiling.sbx_ or a file given with *--ceiling*.

The _request_ is the sum of the base, the default protections, one profile, the
fragments and grants of the command line, and the workspace file. The sandbox permits what the request
and each of the ceilings all permit.

## Names

A name in *use* is looked for in the same file, the user's directory, the
machine's directory and the built-in files, and the first one found counts. For
a base or a ceiling in _/etc_, the user's directory is left out. A fragment that
is reached twice counts once. An unknown name or a cycle is an error.

## The base

Every request includes *fragment "base"* from the first _base.sbx_ found, and
what it uses. An empty file grants nothing. If the user's base hides
_/etc/wardcell/base.sbx_, the denies of that one still apply.

## The default protections

```
wardcell run --without editor-files -- git clone https://example.com/a.git .
```

Every request selects the fragments *editor-files* and *login-files*, which deny
writing what programs outside the sandbox execute unasked. They are the only
fragments whose denies *without* lifts: for one run with *--without*, or for a
project with *without* in an approved workspace file. A ceiling that uses them
keeps them in force. A fragment of the same name in the user's directory
replaces the list.

## The workspace file

Each workspace root may have a _.wardcell.sbx_. All the fragments in it are
selected, and none may have the name of another fragment. If the file is a link,
its target's name must end in _.sbx_.

*without* [_names_], in the *workspace* block, takes away the grants and
injections of these fragments, and of any that were selected only through them.
Their denies, *set*, *scratch* and *cache* remain. It cannot name the base or a
fragment that the base uses.

The file comes from whoever wrote the repository. If it holds anything besides
denies, limits, *without* and descriptions, or lifts a default protection, nothing runs
until *wardcell trust* has approved it, and again after each change.

A run may replace or remove the file, as git does when it switches branches. So
Wardcell stores each text that a run starts with, and its denies, *without*,
*scratch* and *cache* stay in force, with a warning, until *wardcell trust*
accepts the new text or the file's absence. Your own edits are treated alike.
One approved text takes the place of another at once. Rules of a stored text are
cited as _earlier:PATH_. If the text cannot be stored, the run cannot write the
file.

A root that loses its _.wardcell.sbx_, or a root inside another project that
loses its _.git_, stays a root until *wardcell trust* is run in it.

A _.wardcell.sbx_ in a directory above a root contributes its denies, those of
the fragments that it uses, its *without* and, if it is approved, its *scratch*
and *cache*. It grants nothing and lifts no protection. In its rules,
*$WORKSPACE* is that directory.

## Ceilings

The _ceiling.sbx_ of the user and that of the machine both apply, and each
*ceiling* block is a limit of its own. A ceiling file without such a block is an
error. A ceiling is written like a request, so it must allow even *$SYSTEM* and
the core variables if programs are to start. It grants nothing itself. A request
that asks for more is narrowed, and *wardcell check* says where.

*workspace_roots* [_directories_] makes it an error to choose a workspace that
is not at or below one of these, by real path. An empty list admits none.
Without the field, allowing *$WORKSPACE* allows whatever the caller chooses.

## Protected paths

Wardcell adds a *deny_write* for whatever could change a later run's policy:

- the user's and the machine's directories, the targets of links in them, and
  the state directory, which cannot be read either;
- each _.wardcell.sbx_ found above a root;
- the files given to *-f*, *--ceiling* and *--log*;
- the _.git_ of a root, if that is a file.

# FILES AND DIRECTORIES

These fields stand in *fs*. Each takes paths, and covers everything below them.

*allow_read*
	Reading, listing and executing.

*allow_write*
	All that, and creating, changing, renaming and deleting. If the path ends in
	a slash, a missing directory is created, and the command's first *mkdir* of
	it succeeds. On a single file it allows only
	writing in place, to the file that was there at launch. A missing path
	without the slash is an error if it lies in a scratch or cache directory.

	With a wildcard in its last component, as in *"~/.tool.json\*"*, it grants the
	matching names for the whole run, whether or not they exist. A program can
	then make a lock directory and a temporary file, and rename that over the
	file. It gains nothing else in the directory. Links cannot be made under
	such names, a new directory holds only files, and a listing shows the names
	that matched at launch. _docs/guard.md_ has the details.

*deny_write*
	Forbids creating it, linking to it, and changing its content, name, mode or
	times.

*deny_read*
	Forbids all that, and reading or listing. A readable parent may still show
	its name and size.

*blank*
	Like *deny_read*, but a file inside a granted directory opens, and reads as
	empty. The real file cannot be changed, moved or executed, and a missing one
	cannot be created. A blanked directory can be listed, and all its files are
	blank, but those of a Python virtualenv are refused.
	Git sees the real file's size and times and cannot open it, so it
	never commits the blank: have it ignore such a file, or *git add -A* fails on
	one that is new or changed. Where *deny_read* matches too, that wins.

*protect_git*
	Keeps every repository there, present or future, from making the git that
	you run outside execute the command's code or write elsewhere. Hooks, and the
	files that git's settings name, cannot be written. The configuration and
	git's other instructions change only in harmless ways, and credentials in the
	configuration are hidden. It is a deny, which the base sets for */*. It does
	not apply in scratch directories. _docs/git.md_ has the rules and the limits.

*scratch*
	An empty, writable directory of the sandbox's own, gone after the run. It
	hides what the host has there, except where a grant names that path or one
	below it. Denies apply in it. It needs no ceiling's consent, and a ceiling
	cannot have one.

	The built-in ones also give way to an *allow_write* of yours on a directory
	above them: with *--write ~*, _~/.cache_ is the real one.

	What the command moves there from the host, as with *mv* or a copy to
	*$TMP* and a removal, is saved when the run ends, and the run says where.
	Below a scratch directory, the directories that lead to the workspace, the
	home directory or a writable grant are read-only.

	If a workspace lies right in _/tmp_, as one from *mktemp -d* does, a write
	beside it such as _../out_ or _/tmp/out_ fails too. The command then gets
	*TMPDIR=/var/tmp*, and _/tmp_ takes only what is plainly temporary: what
	*mktemp* makes, sockets, and names with a random number, a process's number
	or the user's. *scratch "/tmp"* lets it take any name again.

*cache*
	Like *scratch*, but kept for the next run in the same workspace. Where both
	name one path, it is a cache. *wardcell cache* lists and cleans them.

*allow_programs*
	Takes the names of programs instead of paths, such as "node". Each stands for
	an *allow_read* of the program, its npm package and its interpreter. The
	program is the command if that has the name, and otherwise the one in
	Wardcell's PATH. If npm did not install the package globally, the whole
	_node_modules_ is granted. A program that is not installed grants nothing. For
	one in the workspace, only an interpreter that it finds through *env* counts.

*copy*
	Copies files of the host's into the *cache* directory that hides them. A file
	outside every cache goes into the first one of its fragment, under the same
	name. It takes braces but no wildcards. Each launch brings in what the host has
	changed or removed, and nothing goes back.

	A file that holds a JSON object is merged, so the command's changes to other
	members last. The copy leaves out each object that is named by an absolute path
	outside the workspace, as other projects' records are.

	No copy is made of a file that a *deny_read* or *blank* covers, or that some
	ceiling does not allow reading. If the rule goes, the last copy stays in the
	cache. The built-in default protections cover the host's file and not its copy.

*login*
	Like *copy*, for a JSON file of tokens that a program refreshes. Each second,
	and at the end, changes pass both ways. Only new values go back to the host,
	for members that it has already, and whose name ends in "token", "access" or
	"refresh", or has "expir" in it, ignoring case. A value must be a number, or
	a string that is not empty, is no URL, and has only ASCII letters, digits and
	the punctuation of tokens, which leaves out spaces, quotes and brackets.
	Denies and ceilings judge it as writing.

## Paths

A path starts with */*, with *\*\*/* for anywhere, or with one of these roots. It
has no *..* in it.

*~*
	*$HOME*. A deny covers the account's home directory as well.

*$WORKSPACE*
	Each workspace root.

*$GIT_DIRS*
	The git directory of each root that has a _.git_, and for a linked worktree
	the common one too. A directory outside the root counts only if it names the
	root as its worktree, so one made by *git init --separate-git-dir* does not.

*$GIT_SETTINGS*
	The user's git configuration and what it includes; the ignore files, hooks
	and the like that it names; and pre-commit's cache, if its hook is installed.
	What only a repository's configuration names counts if it looks like such a
	file. This root can stand only in *allow_read*.

*$SYSTEM*
	_/usr_, _/bin_, _/sbin_, the _/lib_ directories, the Nix store, the list of
	processors and the caller's own control groups in _/sys_, and a fixed choice
	from _/etc_ that leaves out whatever may hold a token, such as _npmrc_ and
	_pip.conf_. A global _npmrc_, _yarnrc_ or _pip.conf_ under _/usr_ is left
	out too, if it shows any sign of a credential at launch. *wardcell show*
	lists the paths.

*$TMP*
	_/tmp_, _/var/tmp_ and *$TMPDIR*.

*${env.NAME}*, *${env.NAME:-fallback}*
	A variable of Wardcell's own environment. If it holds no absolute path, the
	fallback path is taken. With no fallback, a grant is then void and a deny is
	an error.

The value of a root is never read as a pattern. After it, *\**, *?*, *[a-z]* and
*{a,b}* match within one component, dot files too, and *\*\** matches any number
of components. *[\*]* is a plain star. In a grant, *\*\** may only come last.
*scratch*, *cache*, *protect_git* and *workspace_roots* take braces but no
wildcards.

## When rules are applied

A grant is resolved at launch: what is missing then stays out, except for the
names that an *allow_write* matches with a wildcard. It follows links in its own
path, except those in the workspace or in a writable tree.

A deny lasts for the whole run. It covers paths that appear later and files that
the host replaces, it cannot be escaped by renaming or linking, and it leaves no
placeholder behind. If it names a link, it covers the target too. It is about
names, so it does not cover a copy or a hard link that exists already, or a
file's content in git's history. A process that wins a race can execute a denied
program.

A *deny_read* that could match inside a grant, as any *\*\*/* pattern can, makes
every open slower. *blank*, and an *allow_write* of names by a wildcard, make
every *stat* slower too.

With namespaces, each sandbox has a _/proc_ and a small _/dev_ of its own. A working
directory with no grant looks empty, and is read-only.

# NETWORK

These stand in *net*.

*allow_http* "_host_[:_port_]" { ... }
	HTTP and HTTPS, judged one request at a time. With no port it means 80 and
	443. It holds *allow_requests*, with at least one entry, and perhaps
	*inject_headers*.

*deny_http* "_host_[:_port_]" { *deny_requests* [...] }
	Requests that never pass, even under *allow_tcp*. With no port it means all
	of them. It needs at least one entry.

*allow_tcp*
	Connections with any protocol, not decrypted: _host_:_port_,
	_host_:_low_-_high_ or _host_:*\**. The port cannot be left out.

*deny_tcp*
	Connections that are refused, HTTP included. With no port it means all.

*allow_local*
	Ranges of addresses that are not public, to which an allowed name may
	resolve.

*allow_inbound*
	Ports inside that the host can reach on its own loopback address. The host's
	port is taken only while a program inside listens.

*allow_unix*, *deny_unix*
	Paths of the host's Unix sockets. Access to the file is not enough to
	connect, and *deny_read* forbids connecting.

The sandbox's own loopback and the sockets that it makes need no rule. UDP never
leaves it, and only names that some rule could allow are looked up.

## Hosts

A host is an ASCII name, *\*.name* for everything below that name, *\**, an
address, or a range such as *10.0.0.0/8* or *[fd00::/8]*. Case and a final dot
are ignored.

*localhost* is the host's loopback, in both IP versions; a listener inside comes
first. In a grant, *\** is any name but *localhost*, and an address matches only
a program that dials that address. In a deny, *\** is everything, and an address
also matches the names that resolve to it. A denied name says nothing about the
same server's other names.

A name is resolved outside the sandbox for each connection, and the address that
was judged is the one that is dialled. If an answer is not globally reachable,
the request and every ceiling need *allow_local* for it. An exact name in
*allow_tcp* is excused for the private ranges of RFC 1918, 100.64.0.0/10 and
fc00::/7. An IPv6 address with an IPv4 address embedded is judged as the latter.

## Base URLs

```
allow_http "${env.API_URL:-https://api.example.com/v1}" {
  allow_requests ["POST /answers"]
  inject_if_set { X-Api-Key "${env.API_KEY}" }
}
```

The label of *allow_http* may be a variable that holds a URL. The block then
applies to that host and port, and its paths start at the URL's. If the variable
is unset or empty the default counts, and without one the block is void. A value
with a user, a password or a query is an error.

Since you chose it, a host from the variable is excused like an exact name in
*allow_tcp*. Headers are injected for an _http://_ URL only on localhost, and
are an error elsewhere. *wardcell diff* and *wardcell trust* also show the block
for _NAME.variable.invalid_, which stands for any value.

## Requests

An entry is a method or *\**, a space, and a path: "GET /v2/*\*\**". In the path,
*\** matches within a segment and *\*\** any number of segments, or none. The query
string is ignored, and *?* is an error. *GET* does not include *HEAD*. A
WebSocket needs *WS* or *\**, and a deny of *GET* stops it too. No other upgrade
passes, nor does *CONNECT*.

Since servers read a path in different ways, each reading must be allowed and
none denied: as it was sent, with percent escapes decoded, with dot segments and
double slashes resolved, without *;parameters*, with backslashes as slashes, and
with the method of an override header. A deny also ignores case and a final
slash. What passes is forwarded unchanged. The dialled name, the TLS server name
and the request's host must be the same.

A connection goes uninspected only if the request and every ceiling have
*allow_tcp* for it, and none has a request deny or an injection for it.
Otherwise it can carry nothing but HTTP.

## Injected headers

*inject_headers* { _Name_ "_value_" } sets a header on the requests that its
block allows. This happens outside the sandbox, and only over verified TLS or to
a base URL on localhost. The host must be exact. *${env.NAME}* in the value is
taken from Wardcell's environment; inside, that variable holds a placeholder
unless *env* denies it.

It is an error if the variable is unset, if *env* would pass its real value, or
if two injections conflict. Under ceilings, an injection applies only if each
has the same host, header and value.

*inject_if_set* is the same, but an entry is void unless its variables are set
and not empty. It may give a header several times, and then the first entry that
is not void counts. *wardcell diff* and *wardcell trust* count them all.

# ENVIRONMENT

These stand in *env*.

*inherit* "none"|"core"|"all"
	The variables to start from; the widest choice counts. The core ones are
	PATH, HOME, USER, LOGNAME, SHELL, TMPDIR, LANG, LANGUAGE, *LC\_\**, TZ, TERM,
	TERMINFO, TERM_PROGRAM, COLUMNS, LINES, COLORTERM, NO_COLOR, FORCE_COLOR,
	CLICOLOR, CLICOLOR_FORCE, EDITOR, VISUAL, PAGER, MANPAGER, LESS, GIT_EDITOR,
	GIT_PAGER, CI, DO_NOT_TRACK and SOURCE_DATE_EPOCH.

*allow*
	Further names, with *\** and *?* as wildcards.

*deny*
	Names that are neither inherited nor set. Unlike *allow*, it ignores case.

*set* { _NAME_ "_value_" }
	A fixed value, which cannot refer to a variable. Two different values for a
	name are an error.

	In "~/bin:/usr/bin:~/go/bin", each *~* is Wardcell's own *$HOME*. It is
	expanded where it is the first component of a path: at the start, and after a
	colon if the value starts with */*, *.* or *~*. Write *$~* there for a plain
	tilde. Elsewhere, as in "host:~/app" or "~1.2", it is an ordinary character.

	*set* { _NAME_ "${env._NAME_:-_value_}" } is the exception: it passes the
	variable as *allow* does, and sets it only if it is unset or empty.

Each ceiling then drops the names that it does not inherit, allow or set. Its
own *set* changes the value of a variable that is left, and adds none. Last come
WARDCELL=1, PWD and the settings for certificates, unless they are denied.

If WARDCELL_YARNRC names a granted file, the command sees that file as
_~/.yarnrc.yml_, unless the real one is granted. *wardcell init* uses this for
Yarn's scopes, which no variable can carry.

# RESOURCES

These stand in *limits*. Of all layers and ceilings the lowest wins, and a run
that reaches a limit says which. A size is a whole number and *K*, *M*, *G* or
*T*, in powers of 1,024.

*processes* _number_
	The processes and threads of this sandbox. The default is 256 for each
	processor, but at least 4,096 and at most 16,384.

*scratch* "_size_"
	One total for all scratch directories and _/dev/shm_. The default is a
	quarter of the machine's memory or 4G, whichever is more, but at most half
	of the memory.

*memory* "_size_"
	The memory of the command and all that it starts. There is no default. It
	needs a delegated cgroup of version 2, and the run is refused without one.

Limits count as denies, and need no approval. So only a fragment can raise a
default: a *workspace* block or a ceiling can only lower it. _docs/limits.md_
says how each is enforced.

# NATIVE RULES

*native* holds one block for each operating system. The only one is *linux*, with:

*deny_syscalls*
	System calls that fail with EPERM.

*allow_syscalls*
	Calls that are blocked otherwise, such as *perf_event_open*. Those that
	would defeat the sandbox, such as *mount*, cannot be named.

*allow_devices*
	Device nodes such as _/dev/kvm_, but no block device.

# LIKELY TYPOS

```
deny_read ["**/{.key, .env}"]     # refused: the second name would be " .env"
deny_read ["**/{.key,.env}"]      # what was probably meant
deny_read ["**/{.key,[ ].env}"]   # a name that really starts with a space
```

A deny that matches nothing protects nothing, so a value that looks like a typo
is an error, in a grant too. The message gives the likely meaning, and the
spelling to use if the value was meant. That is mostly one character in
brackets. Hints and *wardcell learn* spell real names that way themselves.

Paths of files and requests
	A space or a quote beside a choice in braces; a dot both before the braces
	and in them; a backslash; the syntax of regular expressions or a shell, such
	as *|*, *[0-9]+*, *!(a)*, *$(a)* or a final *$*; a name such as *...*,
	*<user>*, *%USER%* or *[id]*; and invisible characters. A class that is a whole
	name lists its letters in order, as in *[di]*.

Paths of files
	Several paths in one string; a space at the edge of a name, or a no-break
	space; quotes around a name; a comment; a *~* after the start; and an empty
	last choice, as in *~/{a,b,}*.

Paths of requests
	Parameters such as */:id* and */\*path*, the segment *.\**, and in a deny two
	slashes, which are written */{,}/* if they are meant. A colon elsewhere, as
	in "PROPFIND /v1/a:b", is an ordinary character.

Methods
	A slip away from a known method, such as *DELTE*, and words such as *ANY*.
	Any other name is taken as it is. *[S]ET* is the method SET.

Hosts
	A slip away from *localhost*; endings such as _.con_; the names *all*, *any*,
	*tcp*, *udp*, *http* and *https*; and _192.168.1.x_. A final dot makes each of
	these valid. A deny of _10.0.0.0_ or _0.0.0.0_ needs its prefix length, and
	*allow_local* takes no IPv4 range that is public throughout.

Variables
	Regular expressions such as *AWS\_.\**, several names in one string, quotes,
	*%NAME%*, *!NAME* and *env.NAME*. In *set*, a value that seems to refer to the
	variable itself, or to *$HOME*, *$PATH*, *$PWD*, *$TMP*, *$TMPDIR* or
	*$WORKSPACE*.

Injected headers
	A slip away from *Authorization*, unless it is in capitals. A value that
	repeats its header's name, or holds *$(* or *{env.* without the dollar sign.

Wardcell cannot know that _~/.shh_ or _exmaple.com_ is misspelt. Try each deny
that matters with *wardcell explain*.

# BUILT-IN POLICIES

*wardcell list* names them all, and *wardcell list* _name_ prints one.

*base*
	Reads *$SYSTEM*, makes *$TMP* scratch, protects git, inherits the core
	variables, and denies well-known secrets such as _~/.ssh_, _~/.aws_ and _~/.npmrc_. To
	grant one of those, save an edited copy as your own _base.sbx_.

*default*, *read-only*, *none*
	The profiles. The first writes the workspace, has *git*, and makes
	_~/.cache_ and _~/.npm_ scratch. The second reads the workspace and its git
	directories. The third adds nothing to the base. None has any network.

*claude*, *codex*, *gemini*, *opencode*
	A fragment for each coding agent, and a profile that adds it to what
	*default* has. They grant the program and its API, inject its key, copy your
	settings and login, and keep its sessions apart for each workspace.
	_docs/agents.md_ has the details and the limits.

*browsers*
	Part of the default profile. Reads the browsers that Playwright and
	Puppeteer have downloaded, and gives Chromium a profile that goes with the
	run. Start Chromium with *--no-sandbox*.

*editor-files*
	Denies writing, at each workspace root, what editors and agents execute on
	opening a project, such as _.vscode/tasks.json_, _.idea_, _.envrc_,
	_mise.toml_, _.devcontainer_, _.mcp.json_ and _.claude/settings.json_. The
	same holds from the root down to the current directory. Elsewhere, as in
	_node_modules_, the names stay writable. A checkout that must write one of
	them is refused that file, and the run says so.

*login-files*
	Denies writing shell start-up files, autostart entries, user units, _~/bin_,
	_~/.local/bin_, _~/.gitconfig_, and the start-up files of editors and agents.
	Where one is a link, as into a checkout of dotfiles, its target is denied too.

*no-dotenv*
	Denies reading _.env_ anywhere, and its usual variants such as _.env.local_
	and _.env.production_. Templates such as _.env.example_ stay readable.

*blank-dotenv*
	The same files read as empty instead, for tools such as Vite that fail on a
	_.env_ that they cannot open.

*node*, *python*, *rust*, *go*, *java*
	Read toolchains in the home directory, such as nvm's, pyenv's and rustup's,
	and give each workspace package caches of its own. They grant no host, and
	no configuration file that may hold a credential. Install toolchains and
	global programs outside. *wardcell init* chooses among these.

*ssh*
	Connects to your ssh agent, so the sandbox can use every key in it on the
	hosts that *allow_tcp* grants. _~/.ssh_ stays denied, its _config_ and
	_known_hosts_ too; *wardcell list ssh* shows how to give git your host keys.

*sign-ssh*
	Signs commits and tags through your ssh agent, which must hold the key. If
	*user.signingkey* is a path from _/_ or _~_, git gets the public key from
	the _.pub_ file instead. As with *ssh*, the sandbox can use every key in the
	agent.

*sign-gpg*
	Signs through gpg-agent's extra socket, which can sign and decrypt but
	exports no key. The agent must be running. gpg sees the public halves of
	your own keys, and none of your _gpg.conf_. A machine without _/run/user_
	needs one line of set-up, which *wardcell list sign-gpg* shows.

*git*
	Writes *$GIT_DIRS*, reads *$GIT_SETTINGS*, and passes the variables that
	choose an author or a configuration file. With *protect_git*, everyday
	commands then work with your own settings: committing, rebasing, *push -u*,
	and adding a worktree, a submodule or a remote that the policy grants.

# LIMITS

[[ 16 MiB
:[ in a file
|  200,000
:  rules in the request, and in each ceiling
|  2,000,000
:  blocks, fields and values in a file
|  2,000,000
:  paths in all, once roots and braces are expanded
|  1,024
:  injected headers
|  32
:  injected headers for one host
|  4,096
:  bytes in a pattern
|  256
:  alternatives of the braces in a pattern
|  16 MiB
:  of text that braces add to a policy
|  32
:  steps in a chain of *use*
|  8
:  fallbacks inside one another
|  400,000
:  files that allow patterns match at launch

# SEE ALSO

*wardcell*(1)
