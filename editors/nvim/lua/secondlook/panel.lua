--- What waits for the user's decision: previews and questions, shown one at a time.
local messages = require('secondlook.messages')
local window = require('secondlook.window')

local M = {}

--- @class secondlook.Panel
--- @field client_id integer
--- @field preview? secondlook.PreviewParams
--- @field question? secondlook.AskParams
--- @field text string Stays in view while the user decides.
--- @field patch? string Scrolls in a window of its own.
--- @field hints { outside: string, inside: string }
--- @field keys table<string, fun()>
--- @field thread? thread
--- @field origin? integer The window that the user was in.
--- @field wins? integer[]
--- @field bufs? integer[]

local queue = {} --- @type secondlook.Panel[]

--- @param panel secondlook.Panel
local function has_focus(panel)
  return vim.list_contains(panel.bufs or {}, vim.api.nvim_get_current_buf())
end

--- @param panel secondlook.Panel
local function open(panel)
  panel.origin, panel.wins, panel.bufs = vim.api.nvim_get_current_win(), {}, {}
  panel.wins[1], panel.bufs[1] = window.split(panel.patch and 'summary' or 'question', panel.text)
  local top = panel.wins[1]
  local function hint(text)
    if vim.api.nvim_win_is_valid(top) then
      vim.wo[top][0].winbar = text
    end
  end
  hint(panel.hints.outside)
  if panel.patch then
    panel.wins[2], panel.bufs[2] = window.split('patch', panel.patch, 'diff')
  end
  window.fit(top, vim.o.lines - (panel.patch and 14 or 8))
  messages.make_way()

  for index, buf in ipairs(panel.bufs) do
    -- Opening a file here by mistake would count as a rejection.
    vim.wo[panel.wins[index]][0].winfixbuf = true
    for key, action in pairs(panel.keys) do
      vim.keymap.set('n', key, action, { buffer = buf })
    end
    vim.api.nvim_create_autocmd({ 'WinEnter', 'WinLeave' }, {
      buffer = buf,
      callback = function(event)
        hint(event.event == 'WinEnter' and panel.hints.inside or panel.hints.outside)
      end,
    })
    vim.api.nvim_create_autocmd('BufWipeout', {
      buffer = buf,
      callback = vim.schedule_wrap(function()
        M.settle(panel, nil)
      end),
    })
  end
end

local function open_next()
  window.when_possible(function()
    local panel = queue[1]
    if panel and not panel.wins and not pcall(open, panel) then
      vim.tbl_map(window.close, panel.bufs)
      panel.wins, panel.bufs = nil, nil
      messages.say('a decision waits, and there is no room for it; close a window, then :Secondlook show')
    end
  end)
end

--- Suspends the handler of the server's request until the user decides.
--- @param panel secondlook.Panel
--- @return any answer Nil if the panel was closed.
function M.wait(panel)
  panel.thread = coroutine.running()
  table.insert(queue, panel)
  vim.schedule(open_next)
  return coroutine.yield()
end

--- @param panel secondlook.Panel
--- @param answer any
function M.settle(panel, answer)
  if not vim.list_contains(queue, panel) then
    return
  end
  queue = vim.tbl_filter(function(it)
    return it ~= panel
  end, queue)
  assert(coroutine.resume(panel.thread, answer))
  window.when_possible(function()
    if has_focus(panel) then
      pcall(vim.api.nvim_set_current_win, panel.origin)
    end
    vim.tbl_map(window.close, panel.bufs or {})
  end)
  open_next()
end

--- @param is_over fun(panel: secondlook.Panel): boolean
function M.withdraw(is_over)
  -- From the back, so that none is opened only to be closed.
  for panel in vim.iter(vim.tbl_filter(is_over, queue)):rev() do
    M.settle(panel, nil)
  end
end

--- @return secondlook.Panel?
function M.current()
  return queue[1]
end

--- Whether the user can have read all that the decision rests on.
--- @param panel secondlook.Panel
function M.is_in_view(panel)
  local win = panel.wins and panel.wins[1] or -1
  return vim.list_contains(vim.api.nvim_tabpage_list_wins(0), win)
    and (has_focus(panel) or vim.api.nvim_win_text_height(win, {}).all <= vim.fn.winheight(win))
end

--- @param panel secondlook.Panel
function M.focus(panel)
  open_next()
  if panel.wins and not has_focus(panel) then
    panel.origin = vim.api.nvim_get_current_win()
    vim.api.nvim_set_current_win(panel.wins[#panel.wins])
  end
end

return M
