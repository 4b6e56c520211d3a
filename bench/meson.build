bench_programs = executable('floor', 'floor.c', build_by_default: false)
