--- The words after `:Secondlook review`.
local server = require('secondlook.server')

local M = {}

local scopes = { 'branch', 'uncommitted', 'staged', 'commit', 'against', 'pr' }
local takes_ref = { branch = true, commit = true, against = true }
local focuses = { 'security', 'performance', 'concurrency', 'compatibility', 'errors' }

--- @param words string[]
--- @return { scope?: string, ref?: string, pr?: string, file?: boolean, focus?: string[] }
function M.parse(words)
  local parsed = {}
  for index, word in ipairs(words) do
    if word == 'focus' then
      parsed.focus = vim.list_slice(words, index + 1)
      break
    elseif index == 1 and word == 'pr' then
      parsed.pr = words[2] or error('`pr` needs a number', 0)
    elseif index == 1 and vim.list_contains(scopes, word) then
      parsed.scope = word
    elseif word == 'file' and not (index == 2 and parsed.scope == 'against') then
      parsed.file = true
    elseif index == 2 and takes_ref[parsed.scope] then
      parsed.ref = word
    elseif not (index == 2 and parsed.pr) then
      error(('unexpected `%s`; see :help :Secondlook-review'):format(word), 0)
    end
  end
  return parsed
end

--- @return string[]
local function refs()
  local git = { 'git', '-C', server.root() or '.', 'for-each-ref', '--format=%(refname:short)' }
  local listed = vim.fn.executable('git') == 1 and vim.fn.systemlist(git)
  return listed and vim.v.shell_error == 0 and vim.list_extend({ 'HEAD' }, listed) or {}
end

--- @param words string[] Those before the one being completed.
--- @return string[]
function M.complete(words)
  local is_valid, parsed = pcall(M.parse, words)
  if not is_valid then
    return {}
  elseif parsed.focus then
    return focuses
  end
  local first = #words == 0 and vim.list_slice(scopes) or #words == 1 and takes_ref[parsed.scope] and refs() or {}
  if #words == 1 and parsed.scope == 'against' then
    return first
  end
  return vim.list_extend(first, parsed.file and { 'focus' } or { 'file', 'focus' })
end

return M
