# Libraries that depend on the core, never the reverse. As a subproject, each is built only if it is enabled.
optional_deps = {}

toml = dependency('tomlplusplus', include_type: 'system', required: get_option('settings').disable_auto_if(meson.is_subproject()))
prometheus = dependency('prometheus-cpp-core', include_type: 'system', required: get_option('metrics').disable_auto_if(meson.is_subproject()))
admin_wanted = get_option('admin').disable_auto_if(meson.is_subproject()).require(prometheus.found(), error_message: 'it needs the metrics library')
json = dependency('nlohmann_json', include_type: 'system', required: admin_wanted)

parts = []
if toml.found()
  parts += {'name': 'settings', 'about': 'Pipelines from a TOML file', 'uses': [], 'public': [], 'private': [toml]}
endif
if prometheus.found()
  parts += {'name': 'metrics', 'about': 'Prometheus metrics', 'uses': [], 'public': [prometheus], 'private': []}
endif
if json.found()
  entries = ''
  foreach file : fs.read('admin/dashboard/files.txt').split()
    entries += '{"' + file + '", R"file(' + fs.read('admin/dashboard' / file) + ')file"},'
  endforeach
  page = configure_file(input: 'admin/dashboard_files.hpp.in', output: 'dashboard_files.hpp', configuration: {'files': entries})
  parts += {'name': 'admin', 'about': 'An admin server with a dashboard', 'generated': page, 'uses': ['metrics'], 'public': [], 'private': [json]}
endif

http_wanted = get_option('http').disable_auto_if(meson.is_subproject())
http_tls = dependency('openssl', version: '>=3', include_type: 'system', required: http_wanted)
url = dependency('boost', modules: 'url', required: http_wanted)
if http_tls.found() and url.found()
  parts += {'name': 'http', 'about': 'An HTTP client and helpers for a server', 'uses': [], 'public': [http_tls], 'private': [url]}
endif

grpc = dependency('grpc++', include_type: 'system', required: get_option('grpc').disable_auto_if(meson.is_subproject()))
if grpc.found()
  parts += {'name': 'grpc', 'about': 'Guarded gRPC calls and helpers for a server', 'uses': [], 'public': [grpc], 'private': []}
endif

otel = dependency('opentelemetry_api', include_type: 'system', required: get_option('otel').disable_auto_if(meson.is_subproject()))
if otel.found()
  parts += {'name': 'otel', 'about': 'OpenTelemetry spans', 'uses': [], 'public': [otel], 'private': []}
endif

fleet_wanted = get_option('fleet').disable_auto_if(meson.is_subproject())
fleet_wanted = fleet_wanted.require(boost.version().version_compare('>=1.84'), error_message: 'it needs Boost.Redis, from Boost 1.84')
if boost.version().version_compare('<1.84')
  message('The fleet library is left out: it needs Boost.Redis, from Boost 1.84, and this is Boost ' + boost.version() + '.')
endif
fleet_tls = dependency('openssl', include_type: 'system', required: fleet_wanted)
if fleet_tls.found()
  # Kept out of unity builds, so that the linker can leave each out of a program that has its own copy.
  standalone = static_library(
    'fleet-standalone',
    fs.read('fleet/standalone_sources.txt').split(),
    dependencies: [breakwater_dep, fleet_tls],
    override_options: ['unity=off'],
    pic: get_option('b_staticpic') or get_option('default_library') != 'static',
  )
  objects = standalone.extract_all_objects(recursive: false)
  lua = {}
  foreach script : ['breaker', 'common', 'member', 'orders', 'quota', 'roll_call']
    lua += {script: fs.read('fleet/scripts' / script + '.lua')}
  endforeach
  scripts = configure_file(input: 'fleet/scripts.hpp.in', output: 'fleet_scripts.hpp', configuration: lua)
  parts += {'name': 'fleet', 'about': 'Breakers and rate limits shared through Redis', 'generated': scripts, 'objects': objects, 'uses': [], 'public': [fleet_tls], 'private': []}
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
    fs.read(part['name'] / 'sources.txt').split(),
    part.get('generated', []),
    objects: part.get('objects', []),
    dependencies: uses + part['private'],
    include_directories: private_includes,
    version: meson.project_version(),
    install: true,
    # A shared library finds the others beside itself, wherever they are moved.
    install_rpath: host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN',
  )
  optional_libs += {part['name']: built}
  optional_deps += {part['name']: declare_dependency(link_with: built, dependencies: uses)}
  meson.override_dependency(name, optional_deps[part['name']])
  pkgconfig.generate(built, description: part['about'] + ', for Breakwater', requires: requires)
endforeach

if 'fleet' in optional_deps
  fleet_tool = executable(
    'breakwater-fleet',
    'fleet/tool/listing.cpp',
    'fleet/tool/main.cpp',
    dependencies: optional_deps['fleet'],
    include_directories: private_includes,
    install: true,
  )
endif
