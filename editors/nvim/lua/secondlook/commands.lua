--- `:Secondlook`. A subcommand that cannot go on raises its message as an error.
local diagnostics = require('secondlook.diagnostics')
local messages = require('secondlook.messages')
local panel = require('secondlook.panel')
local question = require('secondlook.question')
local review = require('secondlook.review')
local server = require('secondlook.server')

local M = {}

--- @class secondlook.Call: vim.api.keyset.create_user_command.command_args
--- @field words string[] What follows the subcommand.
--- @field text? string The same, as it was typed.

--- @return string
local function file_uri()
  return server.is_in_file() and vim.uri_from_bufnr(0) or error('this buffer is not a file', 0)
end

--- @param name string
--- @param argument? table
local function execute(name, argument)
  server.execute(server.client(), name, argument)
end

--- @param call secondlook.Call
--- @return { uri: string, range: lsp.Range }
local function selection(call)
  local finish = diagnostics.position(server.client(), 0, call.line2 - 1, math.huge)
  return { uri = file_uri(), range = { start = { line = call.line1 - 1, character = 0 }, ['end'] = finish } }
end

--- Runs a command on the finding on the cursor's line, or on the one that the user picks of several.
--- @param name string
--- @param call secondlook.Call
--- @param argument? table
local function on_finding(name, call, argument)
  local client, uri = server.client(), file_uri()
  local found = vim.tbl_filter(function(it)
    return it.data ~= nil or name == 'fix'
  end, diagnostics.on_lines(client, 0, call.line1 - 1, call.line2 - 1))
  local function go(it)
    if it then
      local subject = it.data and { uri = uri, id = it.data.id } or { uri = uri, diagnostic = it }
      server.execute(client, name, vim.tbl_extend('error', subject, argument or {}))
    end
  end
  if #found > 1 then
    vim.ui.select(found, { prompt = 'Which finding?', format_item = diagnostics.title }, go)
  else
    go(found[1] or error('there is no finding on this line', 0))
  end
end

--- @param name string
--- @return fun(call: secondlook.Call)
local function on_range_or_finding(name)
  return function(call)
    if call.range > 0 then
      execute(name, selection(call))
    else
      on_finding(name, call)
    end
  end
end

--- @param name string
--- @param tool? string
--- @return fun()
local function plain(name, tool)
  return function()
    execute(name, tool and { name = tool, uri = file_uri() })
  end
end

--- @return secondlook.Panel
local function waiting()
  return panel.current() or error('nothing is waiting for you', 0)
end

--- Says yes only to what the user can see.
--- @param answer any
local function agree(answer)
  if panel.is_in_view(waiting()) then
    panel.settle(waiting(), answer)
  else
    panel.focus(waiting())
    messages.say('read all of this first')
  end
end

--- @type table<string, fun(call: secondlook.Call)>
local subcommands = {
  analyze = plain('tool', 'run_analysis'),
  cancel = plain('cancel'),
  clear = plain('clear'),
  explain = on_range_or_finding('explain'),
  format = plain('tool', 'run_formatter'),
  init = plain('setUp'),
  log = messages.open_log,
  tests = plain('tool', 'run_tests'),
  trust = plain('trust'),
  undo = plain('undoFix'),
  ['write-test'] = on_range_or_finding('writeTest'),
}

function subcommands.prove(call)
  on_finding('prove', call)
end

function subcommands.review(call)
  local parsed = review.parse(call.words)
  execute('review', {
    scope = parsed.scope,
    ref = parsed.ref,
    pr = parsed.pr,
    path = parsed.file and file_uri(),
    focus = parsed.focus and table.concat(parsed.focus, ' '),
    no_cache = call.bang,
  })
end

function subcommands.findings()
  diagnostics.to_quickfix(server.client())
end

function subcommands.fix(call)
  if call.text == 'all' then
    execute('fixAll', { uri = file_uri() })
  elseif call.text == nil or call.text == 'suggested' then
    on_finding(call.text and 'applyFix' or 'fix', call)
  else
    error('use fix, fix all or fix suggested', 0)
  end
end

function subcommands.run(call)
  execute('run', vim.tbl_extend('error', call.range > 0 and selection(call) or {}, { task = call.text }))
end

function subcommands.dismiss(call)
  on_finding('dismiss', call, { reason = call.text, private = call.bang })
end

function subcommands.show()
  panel.focus(waiting())
end

function subcommands.accept()
  agree(waiting().preview and true or error('a question waits; use :Secondlook answer', 0))
end

function subcommands.answer(call)
  agree(question.answers(waiting().question or error('an edit waits; use :Secondlook accept', 0), call.text or ''))
end

function subcommands.reject()
  panel.settle(waiting(), nil)
end

local takes_words = { answer = true, dismiss = true, fix = true, review = true, run = true }

--- @param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, text = call.args:match('^%s*(%S*)%s*(.-)%s*$')
  local worked, problem = pcall(function()
    messages.close_notice()
    local subcommand = subcommands[name] or error(('there is no `%s`; see :help :Secondlook'):format(name), 0)
    if text ~= '' and not takes_words[name] then
      error(('`%s` takes no argument'):format(name), 0)
    end
    subcommand(
      vim.tbl_extend('error', call, { words = vim.list_slice(call.fargs, 2), text = text ~= '' and text or nil })
    )
  end)
  if not worked then
    messages.say(tostring(problem), vim.log.levels.WARN)
  end
end

--- @param lead string
--- @param line string The command line up to the cursor.
--- @return string[]
function M.complete(lead, line)
  local words = vim.split(line:sub(1, #line - #lead):match('Sec%a*!?(.*)') or '', '%s+', { trimempty = true })
  local name, offered = table.remove(words, 1), {}
  if name == nil then
    offered = vim.fn.sort(vim.tbl_keys(subcommands))
  elseif name == 'review' then
    offered = review.complete(words)
  elseif name == 'fix' and #words == 0 then
    offered = { 'all', 'suggested' }
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, offered)
end

return M
