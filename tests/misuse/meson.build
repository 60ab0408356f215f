static_library('no_mistake', 'async_call.cpp', 'mistakes.cpp', dependencies: breakwater_dep)

mistakes = {
  'NOT_A_COROUTINE': 'must be a callable that returns asio::awaitable',
  'READY_MADE_RETRY': 'a ready-made awaitable can run only once',
  'READY_MADE_PIPELINE': 'a ready-made awaitable can run only once',
  'NAMED_AWAITABLE': 'with std::move',
  'MOVE_ONLY_CALL': 'borrow it with std::ref',
  'WRONG_FALLBACK': 'is not the one that the fallback',
  'WRONG_FALLBACK_SOURCE': 'a fallback must be a copyable value',
  'OPTIONS_LAST': 'options come before as_outcome',
  'NOT_A_POOL': 'the asio::thread_pool itself',
  'BLOCKING_WITH_ARGUMENT': 'takes nothing or a std::stop_token',
  'TRAIT_NOT_STATIC': 'must be static and take a const T&',
  'TRAIT_NOT_CONST': 'must be static and take a const T&',
}

compile = cpp.cmd_array() + get_option('cpp_args') + public_args + ['-std=c++20', '-I' + meson.project_source_root() / 'include']
async_mistakes = {
  'WRONG_HANDLER': 'the handler must take',
  'WRONG_OUTCOME_HANDLER': 'the handler must take',
  'NOT_AN_EXECUTOR': 'must be an executor or a context',
  'NOT_A_CALL': 'must be a callable that returns asio::awaitable',
}
foreach mistake, message : mistakes + async_mistakes
  test(
    mistake.to_lower(),
    find_program('expect'),
    args: [message, compile, '-D' + mistake, files(mistake in mistakes ? 'mistakes.cpp' : 'async_call.cpp')],
    suite: 'misuse',
    timeout: 120,
  )
endforeach
