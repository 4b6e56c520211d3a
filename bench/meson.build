bench_programs = [
  executable('floor', 'floor.c', build_by_default: false),
  executable('relay', 'relay.c', build_by_default: false),
]
