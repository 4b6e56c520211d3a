if not cmocka.found()
  subdir_done()
endif

here = meson.current_source_dir()

support = static_library('test-support',
  run_command(list_files, 'support/*.c', here, check: true).stdout().split(),
  dependencies: [parts, cmocka], build_by_default: false)

test_programs = [bench_programs]
foreach source : run_command(list_files, 'unit/test_*.c', here, check: true).stdout().split()
  program = executable(fs.stem(source), source,
    dependencies: [parts, cmocka], link_with: support, build_by_default: false)
  test(fs.stem(source), program, suite: 'unit', timeout: 120)
  test_programs += program
endforeach

# Without libFuzzer, a fuzz target becomes a test that replays its corpus.
foreach source : run_command(list_files, 'fuzz/fuzz_*.c', here, check: true).stdout().split()
  name = fs.stem(source)
  program = executable(name, source, get_option('fuzz') ? [] : 'fuzz/replay.c',
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
    dependencies: [parts, cmocka], link_with: support, build_by_default: false)
  test(name, program, args: here / 'fuzz/corpus' / name.substring(5), suite: 'unit')
  test_programs += program
endforeach

# Programs that end-to-end tests run inside and outside sandboxes.
foreach source : run_command(list_files, 'programs/*.c', here, check: true).stdout().split()
  test_programs += executable(fs.stem(source), source, dependencies: [parts, threads], build_by_default: false)
endforeach

# tests/e2e/sanitized_library.py runs these.
wraps = []
foreach name : ['malloc', 'calloc', 'realloc', 'strdup', 'strndup']
  wraps += '-Wl,--wrap=' + name
endforeach
foreach name, link_args : {'allocations': wraps, 'processes': []}
  test_programs += executable(name, 'library' / name + '.c',
    link_args: link_args, dependencies: library, build_by_default: false)
endforeach

alias_target('test-programs', test_programs)
