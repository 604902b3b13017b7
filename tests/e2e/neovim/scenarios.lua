-- Each scenario does what a user would, through Neovim's own commands.

local messages = {}
vim.lsp.handlers['window/showMessage'] = function(_, params)
  table.insert(messages, params.message)
end

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 10), ('no %s; messages: %s'):format(what, vim.inspect(messages)))
end

local function wait_for_message(words)
  wait_for(words, function()
    return table.concat(messages, '\n'):find(words, 1, true)
  end)
end

local function wait_for_diagnostics(lines)
  wait_for('diagnostics on ' .. vim.inspect(lines), function()
    local shown = vim.tbl_map(function(it)
      return it.lnum + 1
    end, vim.diagnostic.get(0))
    return vim.deep_equal(shown, lines)
  end)
end

local function expect(actual, expected)
  assert(vim.deep_equal(actual, expected), vim.inspect(actual) .. ' is not ' .. vim.inspect(expected))
end

local function lines_of(name)
  return vim.fn.getbufline(vim.fn.bufnr(name), 1, '$')
end

local function pick(line, title)
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return vim.startswith(action.title, title)
    end,
  })
end

local scenarios = {}

function scenarios.review_fix_and_undo()
  local before = lines_of('badge.py')
  pick(1, 'Review the changes on this branch')
  wait_for_diagnostics({ 2 })
  local shown = vim.diagnostic.get(0)[1]
  expect(before[2]:sub(shown.col + 1, shown.end_col), '(n - 1)')
  expect({ shown.source, shown.severity }, { 'secondlook', vim.diagnostic.severity.WARN })

  pick(2, 'Fix this')
  wait_for_message('changed README.md, badge.py, page.py, tests/test_badge.py')
  expect(lines_of('badge.py')[2], '    icon = "😀"; return icon * max(n, 0)')
  expect(lines_of('page.py'), { 'print(label(stars))' })
  expect(lines_of('README.md'), { '# Sample', 'Badges.' })
  expect(lines_of('test_badge.py'), { 'assert label(1)' })
  wait_for_diagnostics({})

  pick(1, 'Undo the last')
  wait_for_message('undid the fix')
  expect(lines_of('badge.py'), before)
  expect(lines_of('page.py'), { 'print(label(stars + 1))' })
  expect(lines_of('README.md'), { '# Sample' })
  expect(vim.uv.fs_stat('tests/test_badge.py'), nil)
  wait_for_diagnostics({ 2 })

  pick(2, 'Apply suggested fix')
  wait_for_diagnostics({})
  vim.cmd.undo()
  wait_for_diagnostics({ 2 })
end

function scenarios.suggested_fix_after_typing()
  pick(1, 'Review the changes in this file')
  wait_for_diagnostics({ 2 })
  vim.cmd.normal('ggOimport os')
  pick(3, 'Apply suggested fix')
  wait_for_message('changed badge.py')
  vim.cmd.write()
end

function scenarios.emptied_and_restored()
  vim.cmd.normal('ggdG')
  wait_for_diagnostics({})
  vim.cmd.undo()
  vim.cmd.normal('Go<<<<<<< ours')
  wait_for_diagnostics({ 3 })
  pick(1, 'Review the changes in this file')
  wait_for_diagnostics({ 2, 3 })
end

function scenarios.explain_and_dismiss()
  pick(1, 'Review the changes in this file')
  wait_for_diagnostics({ 2 })
  pick(2, 'Explain')
  wait_for('document', function()
    return vim.bo.filetype == 'markdown'
  end)
  expect(vim.fn.getline('$'), 'Then the label has no icon.')
  vim.cmd.buffer('badge.py')
  pick(2, 'Dismiss:')
  wait_for_diagnostics({})
end

function scenarios.foreign_diagnostic()
  local start, finish = lines_of('badge.py')[2]:find('(n - 1)', 1, true)
  vim.diagnostic.set(vim.api.nvim_create_namespace('linter'), 0, {
    { lnum = 1, col = start - 1, end_col = finish, message = 'too few', source = 'linter', code = 'L1' },
  })
  pick(2, 'Fix this: too few')
  wait_for_message('changed README.md, badge.py')
  expect(lines_of('badge.py')[2], '    icon = "😀"; return icon * max(n, 0)')
end

vim.o.swapfile = false
vim.lsp.enable('secondlook')
vim.cmd.edit('badge.py')
wait_for('client', function()
  return #vim.lsp.get_clients({ bufnr = 0 }) == 1
end)
scenarios[arg[1]]()
io.write('done')
