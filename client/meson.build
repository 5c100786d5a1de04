subdir('pages')

client_sources = files(
  'ab.c',
  'artifacts.c',
  'bisect.c',
  'cli.c',
  'compare.c',
  'devices.c',
  'follow.c',
  'history.c',
  'jobs.c',
  'link.c',
  'results.c',
  'submission.c',
  'submit.c',
  'symptom.c',
  'timeline.c',
  'upkeep.c',
  'validate.c',
  'doctor/doctor.c',
  'doctor/host.c',
  'schedule/agent.c',
  'schedule/fingerprint.c',
  'schedule/schedule.c',
)
subdir('exchange')
subdir('render')
subdir('sources')
client_dep = declare_dependency(
  link_with: static_library('client', client_sources, pages_sources, dependencies: formats_dep),
  dependencies: formats_dep)
