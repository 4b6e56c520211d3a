scdoc = find_program('scdoc', native: true, required: false)
if scdoc.found()
  foreach page : ['wardcell.1', 'wardcell.sbx.5']
    custom_target(input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
      install: true, install_dir: get_option('mandir') / 'man' + page.substring(-1))
  endforeach
endif
