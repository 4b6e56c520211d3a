# Debian's zsh looks for site-functions only under /usr/local.
is_debian_package = get_option('prefix') == '/usr' and fs.exists('/etc/debian_version')
zsh_directory = is_debian_package ? 'zsh/vendor-completions' : 'zsh/site-functions'

install_data('wardcell.bash', rename: 'wardcell', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('wardcell.zsh', rename: '_wardcell', install_dir: get_option('datadir') / zsh_directory)
install_data('wardcell.fish', install_dir: get_option('datadir') / 'fish/vendor_completions.d')
