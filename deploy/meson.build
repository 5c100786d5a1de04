prefix = get_option('prefix')
datadir = get_option('datadir')
share = datadir / 'matrixd'
docdir = datadir / 'doc/matrixd'
paths = {
  'bindir': prefix / get_option('bindir'),
  'config': prefix / get_option('sysconfdir') / 'matrixd/config.yaml',
  'docdir': prefix / docdir,
  'includedir': (prefix / get_option('includedir')).replace(' ', '\\ '),
  'private': prefix / private_dir,
  'share': prefix / share,
  'version': meson.project_version(),
}

install_subdir('../jobs', install_dir: share,
               exclude_directories: ['awkward/__pycache__', 'awkward/akjobs/__pycache__', 'demo/__pycache__'])
install_subdir('../docs', install_dir: docdir)
install_data('../README.md', install_dir: docdir)
install_data('../schema/job.schema.json', 'config.yaml', install_dir: share)
install_data('ci/action.yml', 'ci/workflow.yml', 'ci/gitlab-ci.yml', install_dir: share / 'ci')
install_data('prometheus/alerts.yml', install_dir: share / 'prometheus')
install_data('completion/complete', install_dir: private_dir)
install_data('systemd/sysusers.conf', rename: 'matrixd.conf', install_dir: 'lib/sysusers.d')
meson.add_install_script('install-config', files('config.yaml'), paths['config'])

# Under another prefix, such as ~/.local, systemd looks for a user's units in share/.
user_units = (prefix in ['/usr', '/usr/local'] ? 'lib' : datadir) / 'systemd/user'
zsh_functions = datadir / 'zsh' / (prefix == '/usr' ? 'vendor-completions' : 'site-functions')
templates = {
  'completion/bash': [datadir / 'bash-completion/completions/matrixctl',
                      datadir / 'bash-completion/completions/matrixd'],
  'completion/fish': [datadir / 'fish/vendor_completions.d/matrixctl.fish',
                      datadir / 'fish/vendor_completions.d/matrixd.fish'],
  'completion/zsh': [zsh_functions / '_matrixctl'],
  'matrix-workload.pc': [datadir / 'pkgconfig/matrix-workload.pc'],
  'systemd/system.service': ['lib/systemd/system/matrixd.service'],
  'systemd/user.service': [user_units / 'matrixd.service'],
}
foreach name, destinations : templates
  filled = configure_file(input: name + '.in', output: name.underscorify(), configuration: paths)
  foreach destination : destinations
    install_data(filled, rename: destination, install_dir: prefix)
  endforeach
endforeach

# The manuals' commands, options and settings come from the programs' --help and from the example config.
if meson.can_run_host_binaries()
  manuals = {'matrixctl.1': matrixctl, 'matrixd.1': matrixd, 'matrix-ci.1': matrix_ci,
             'matrixd-config.5': files('config.yaml')}
  foreach page, subject : manuals
    custom_target(page, output: page, capture: true,
                  input: configure_file(input: 'man' / page + '.in', output: page + '.in', configuration: paths),
                  command: [find_program('man/fill'), '@INPUT@', subject],
                  install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[1])
  endforeach
endif
