# A page's script is the common files and then its own, in this order; the last one starts it.
page_assets = {
  'shell': files('assets/page.html'),
  'style': files(
    'assets/style/tones.css',
    'assets/style/page.css',
    'assets/style/cases.css',
    'assets/style/plots.css',
    'assets/style/causes.css',
    'assets/style/narrow.css',
  ),
  'common': files('assets/dom.js', 'assets/words.js', 'assets/plot.js', 'assets/filter.js', 'assets/commits.js'),
  'report': files(
    'assets/report/distribution.js',
    'assets/report/flames.js',
    'assets/report/causes.js',
    'assets/report/kernels.js',
    'assets/report/detail.js',
    'assets/report/ratios.js',
    'assets/report/cases.js',
    'assets/report/findings.js',
    'assets/report/provenance.js',
    'assets/report/main.js',
  ),
  'index': files(
    'assets/site/series.js',
    'assets/site/steps.js',
    'assets/site/lists.js',
    'assets/site/matrix.js',
    'assets/site/profile.js',
    'assets/site/index.js',
  ),
  'history': files(
    'assets/site/series.js',
    'assets/site/steps.js',
    'assets/site/chart.js',
    'assets/site/history.js',
  ),
}

client_sources += files('page.c', 'report_page.c', 'site.c', 'site_folder.c', 'site_reports.c')
foreach name, inputs : page_assets
  client_sources += custom_target('page-' + name,
    input: inputs,
    output: 'embedded_@0@.c'.format(name),
    command: [embed, 'embedded_' + name, '@INPUT@'],
    capture: true)
endforeach
