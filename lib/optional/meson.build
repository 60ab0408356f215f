# Libraries that depend on the core, never the reverse. As a subproject, each is built only if it is enabled.
optional_deps = {}

toml = dependency('tomlplusplus', include_type: 'system', required: get_option('settings').disable_auto_if(meson.is_subproject()))
prometheus = dependency('prometheus-cpp-core', include_type: 'system', required: get_option('metrics').disable_auto_if(meson.is_subproject()))
admin_wanted = get_option('admin').disable_auto_if(meson.is_subproject()).require(prometheus.found(), error_message: 'it needs the metrics library')
json = dependency('nlohmann_json', include_type: 'system', required: admin_wanted)

parts = []
if toml.found()
  sources = files(fs.read('settings/sources.txt').split())
  parts += {'name': 'settings', 'about': 'Pipelines from a TOML file', 'sources': sources, 'uses': [], 'public': [], 'private': [toml]}
endif
if prometheus.found()
  parts += {'name': 'metrics', 'about': 'Prometheus metrics', 'sources': files('metrics/metrics.cpp'), 'uses': [], 'public': [prometheus], 'private': []}
endif
if json.found()
  page = configure_file(
    input: 'admin/dashboard_page.hpp.in',
    output: 'dashboard_page.hpp',
    configuration: {
      'page': fs.read('admin/dashboard.html').replace('/* style */', fs.read('admin/dashboard.css')).replace('/* script */', fs.read('admin/dashboard.js')),
    },
  )
  sources = [files('admin/admin_server.cpp', 'admin/snapshot_json.cpp'), page]
  parts += {'name': 'admin', 'about': 'An admin server with a dashboard', 'sources': sources, 'uses': ['metrics'], 'public': [], 'private': [json]}
endif

fleet_wanted = get_option('fleet').disable_auto_if(meson.is_subproject())
fleet_wanted = fleet_wanted.require(boost.version().version_compare('>=1.84'), error_message: 'it needs Boost.Redis, from Boost 1.84')
if boost.version().version_compare('<1.84')
  message('The fleet library is left out: it needs Boost.Redis, from Boost 1.84, and this is Boost ' + boost.version() + '.')
endif
fleet_tls = dependency('openssl', include_type: 'system', required: fleet_wanted)
if fleet_tls.found()
  # The fifth is alone in its unit.
  sources = files('fleet/breaker_member.cpp', 'fleet/fleet.cpp', 'fleet/quota_member.cpp', 'fleet/store_session.cpp', 'fleet/boost_redis.cpp')
  parts += {'name': 'fleet', 'about': 'Breakers and rate limits shared through Redis', 'sources': sources, 'uses': [], 'public': [fleet_tls], 'private': []}
endif

optional_libs = {}
foreach part : parts
  name = 'breakwater-' + part['name']
  uses = [breakwater_dep] + part['public']
  requires = [breakwater_lib] + part['public']
  foreach other : part['uses']
    uses += optional_deps[other]
    requires += optional_libs[other]
  endforeach
  built = library(
    name,
    part['sources'],
    dependencies: uses + part['private'],
    include_directories: private_includes,
    override_options: ['unity=on', 'unity_size=4'],
    version: meson.project_version(),
    install: true,
  )
  optional_libs += {part['name']: built}
  optional_deps += {part['name']: declare_dependency(link_with: built, dependencies: uses)}
  meson.override_dependency(name, optional_deps[part['name']])
  pkgconfig.generate(built, description: part['about'] + ', for Breakwater', requires: requires)
endforeach
