--- An approval or an agent's question. The options come after all of its text.
local panel = require('secondlook.panel')

local M = {}

--- @class secondlook.AskParams
--- @field id integer
--- @field question string
--- @field options string[]
--- @field several boolean
--- @field freeText boolean

--- @param params secondlook.AskParams
--- @return string
local function usage(params)
  local forms = {}
  if #params.options > 0 then
    table.insert(forms, params.several and 'answer NUMBER…' or 'answer NUMBER')
  end
  if params.freeText then
    table.insert(forms, 'answer TEXT')
  end
  return (':Secondlook %s | reject | show'):format(table.concat(forms, ' | '))
end

--- @param params secondlook.AskParams
--- @param context lsp.HandlerContext
--- @return { answers: string[] }
function M.on_ask(_, params, context)
  local lines = { params.question, '' }
  for number, option in ipairs(params.options) do
    table.insert(lines, ('%d. %s'):format(number, (option:gsub('\n', ' '))))
  end
  local shown --- @type secondlook.Panel
  shown = {
    client_id = context.client_id,
    question = params,
    text = table.concat(lines, '\n'),
    hints = {
      outside = usage(params),
      inside = #params.options > 0 and 'Enter picks the option under the cursor, q refuses' or usage(params),
    },
    keys = {
      ['<CR>'] = function()
        -- Counted from the end, since the question may have lines that look like options.
        local option = params.options[#params.options - (vim.fn.line('$') - vim.fn.line('.'))]
        if option then
          panel.settle(shown, { option })
        end
      end,
    },
  }
  return { answers = panel.wait(shown) or {} }
end

--- What the text after `:Secondlook answer` stands for.
--- @param params secondlook.AskParams
--- @param text string
--- @return string[]
function M.answers(params, text)
  local words, picked = vim.split(text, '[%s,]+', { trimempty = true }), {}
  for _, word in ipairs(words) do
    picked[#picked + 1] = params.options[tonumber(word) or 0]
  end
  if #picked == #words and (#picked == 1 or #picked > 1 and params.several) then
    return picked
  end
  return params.freeText and text ~= '' and { text } or error('use ' .. usage(params), 0)
end

return M
