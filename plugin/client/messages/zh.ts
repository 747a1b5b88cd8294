// The web app's Chinese message catalog. Errors from the harness, a provider or config validation are not translated.
import type { CostUnit, UsageSummary } from '../../../binding.cjs'
import type { EntryId } from '../../shared/entry-ids.js'
import { formatCompact, formatInteger, formatShare } from '../../shared/format.js'
import { createCostFormatter, listSkipReasons, REASON_LABELS } from '../../shared/metrics.js'
import type { PluginProblem, SettingsLock, WebOmission } from '../../shared/protocol.js'
import { formatTime, type MessageCatalog } from './en.js'
import { ZH_REASONS } from './zh-reasons.js'

const formatUnitName = ({ currency }: CostUnit): string => currency ?? '输入 token'

const formatAmount = (unit: CostUnit, cost: number): string =>
  `${createCostFormatter(unit, cost)(cost)} ${formatUnitName(unit)}`

const formatCostChange = (share: number): string =>
  `费用${share < 0 ? '增加' : '降低'}${formatShare(share, '不足 1%').replace(/^\d/, ' $&')}`

const formatSaving = (unit: CostUnit, { net, billed, shareSaved }: UsageSummary): string =>
  `${billed.cost > 0 ? `${formatCostChange(shareSaved)}，` : ''}${net.cost < 0 ? '多花' : '节省'} ${formatAmount(unit, Math.abs(net.cost))}`

const formatStepRange = ([first, last]: number[]): string => `第 ${first === last ? first : `${first}–${last}`} 步`

const formatOmissionSize = ({ kind, shownTokens, wholeTokens }: WebOmission): string =>
  `${formatInteger(shownTokens)}${kind === 'fold' ? '' : ` / ${formatInteger(wholeTokens)}`} token`

function formatPriceNote({ currency, listDate }: CostUnit): string {
  if (listDate !== null) return `按 DeepSeek ${listDate} 的高峰时段标价计算。`
  if (currency !== null) return '按你配置的价格计算。'
  return '有模型的价格未知，因此费用以未缓存的输入 token 计：缓存输入按 0.1 倍，输出按 5 倍。填写价格后即可显示金额。'
}

function formatActivity({ counts }: UsageSummary): string {
  const activityCounts: [number, string, string][] = [
    [counts.shrunk, '精简', '个结果'],
    [counts.foldedSteps, '折叠', '步'],
    [counts.recalls, '取回', '次'],
    [counts.lookups, '查找工具', '次'],
    [counts.refusedWrites, '拒绝写入', '次'],
    [counts.failed, '失败', '次'],
  ]
  const phrases = activityCounts
    .filter(([count]) => count > 0)
    .map(([count, verb, noun]) => `${verb} ${formatInteger(count)} ${noun}`)
  return `${phrases.join('，') || '尚未精简或折叠任何内容'}。`
}

function formatProblem(problem: PluginProblem): string {
  if (problem.kind === 'core') return `工具输出精简未运行：${problem.cause}`
  if (problem.kind === 'pause')
    return `辅助模型 ${problem.model} 已暂停至 ${formatTime(problem.until, 'zh')}：${problem.cause}`
  return `${problem.row === 'lean-mode' ? '工具定义' : '工具结果'}未精简，${problem.row} 的配置有误：${problem.cause}`
}

function formatLockReason(lock: SettingsLock, entryId: EntryId, file: string): string {
  if (lock.kind === 'wrong') return `${entryId} 的配置有误：${lock.cause}。请在 ${file} 中改正。`
  if (lock.kind === 'unreadable') return `改正配置文件后才能修改这些设置：${lock.cause}`
  if (lock.kind === 'absent') return `组件 ${entryId} 未加载。`
  return `无法在此修改：${entryId} 正在使用的配置与 ${file} 中的不同，通常是启动时用 --patch 指定了其他文件。`
}

export const ZH_MESSAGES: MessageCatalog = {
  locale: 'zh',
  name: '工具输出精简',
  close: '关闭',
  loading: '加载中…',
  unavailable: (errorMessage) => `无法显示：${errorMessage}`,
  sentences: (sentences) => sentences.filter(Boolean).join(''),
  amount: formatAmount,
  verdict: (unit, total) => `估计${formatSaving(unit, total)}`,
  priceNote: formatPriceNote,
  deeds: formatActivity,
  reasons: (total) => listSkipReasons(total, { ...REASON_LABELS, ...ZH_REASONS }),
  items: {
    results: '精简结果',
    folds: '折叠步骤',
    schemas: '精简工具定义',
    workers: '辅助模型',
    recalls: '取回内容及其请求',
    lookups: '查找工具及其请求',
    overhead: '声明 offload_recall',
  },
  contextChart: {
    label: '每次请求的上下文 token 数',
    withPlugin: '使用插件的上下文',
    without: '不使用插件',
    request: (number) => `第 ${formatInteger(number)} 次请求`,
  },
  problem: formatProblem,
  steps: formatStepRange,
  size: formatOmissionSize,
  mark(omission) {
    if (omission.kind === 'fold')
      return `${formatStepRange(omission.steps)}已折叠：模型看到的是 ${formatOmissionSize(omission)} 的记录`
    return `模型只看到了${omission.kind === 'repeat' ? '新增内容' : '摘录'}：${formatOmissionSize(omission)}`
  },
  line: {
    off: '本对话已关闭精简',
    unavailable: '精简已关闭',
    nothingYet: '暂无节省',
    saving: formatSaving,
    context({ contextTokens, stockContextTokens }) {
      const pluginTokens = formatCompact(contextTokens)
      const baselineTokens = formatCompact(stockContextTokens)
      return `上下文 ${pluginTokens}${pluginTokens === baselineTokens ? '' : `，原为 ${baselineTokens}`}`
    },
  },
  details: {
    settings: '设置',
    nothingYet: '尚未发送任何请求。',
    without: (unit) => `不使用插件（${formatUnitName(unit)}）`,
    paid: (unit) => `使用插件（${formatUnitName(unit)}）`,
    context: ({ contextTokens, stockContextTokens }) =>
      `上下文现有 ${formatInteger(contextTokens)} token，不使用插件则为 ${formatInteger(stockContextTokens)}。`,
    tools: (after, before) => `工具定义每次请求占 ${formatInteger(after)} token，原为 ${formatInteger(before)}。`,
    cuts: (count) => `模型只看到一部分的内容（${formatInteger(count)}）`,
    leftWhole: '结果保持完整的原因',
    notices: (count) => `提示（${formatInteger(count)}）`,
    switch: '在本对话中精简和折叠',
    switchHint: {
      on: '关闭后，新的结果将保持完整。',
      off: '此前省略的内容仍可取回。',
      unavailable: '所有对话均已关闭。',
      subagent: '子智能体跟随启动它的对话。',
    },
    notSwitched: (errorMessage) => `未能切换：${errorMessage}`,
  },
  seen: {
    title: '模型看到的内容',
    explain(omission) {
      if (omission.kind === 'fold')
        return `此后模型看到的是下面这段文字（${formatOmissionSize(omission)}），而不是这些步骤。任何一步都可以完整取回。`
      const gapDescription = omission.kind === 'repeat' ? '模型在别处仍能看到的行' : '被省略的内容'
      return `模型收到的正是下面这段文字（${formatOmissionSize(omission)}）。每处标记代表${gapDescription}，都可以取回。`
    },
  },
  row: {
    running: '运行中',
    failed: '失败',
    stopped: '已停止',
    notRun: '未执行',
    input: '输入',
    output: '输出',
    inspect: '查看',
    lookup: '查找工具',
    found: (names) => (names.length > 0 ? `找到 ${names.join('、')}` : '未找到'),
    recall: '取回',
    lines: (ranges) => (ranges.startsWith('@') ? `第 ${ranges.slice(1)} 字节` : `第 ${ranges} 行`),
    steps: (ranges) => `第 ${ranges} 步`,
    whole: '全部内容',
  },
  history: {
    title: '累计节省',
    empty: '暂无记录。',
    noLedger: '未保存账本，因此没有累计数据。',
    chart: (unit, days) => `${days === 1 ? '每天' : `每 ${days} 天`}的净节省（${formatUnitName(unit)}）`,
    scope: (conversations, { counts }) =>
      `共 ${formatInteger(conversations)} 个对话、${formatInteger(counts.requests)} 次请求。`,
  },
  form: {
    results: '工具结果',
    enabled: { label: '精简结果', hint: '过大的结果改为原文摘录，其余内容模型可随时取回。' },
    repeats: { label: '省略重复内容', hint: '模型仍能看到的行不再重复发送。' },
    fold: { label: '折叠早期步骤', hint: '对话较长时，早期步骤改为简短的记录。' },
    worker: {
      label: '辅助模型',
      hint: '插件没有把握时，由一个更便宜的模型来挑选要保留的行。',
      automatic: '自动',
      none: '不使用',
      unlisted: (name) => `${name}（不在应用的模型列表中）`,
    },
    servers: {
      title: 'MCP 结果摘录',
      hint: '开启后，该服务器过大的结果可改为摘录。',
      none: '未连接 MCP 服务器。',
      partly: '仅对部分工具开启。',
    },
    tools: '工具定义',
    schemas: { label: '精简工具定义', hint: 'MCP 工具只作简短声明，或在需要时再查找。' },
    pin: {
      label: '固定的工具',
      hint: '这些工具始终保持声明，模型无需查找。* 代表任意字符。',
      add: '固定',
      remove: (pattern) => `取消固定 ${pattern}`,
    },
    prices: {
      title: '价格',
      hint: '每百万 token 的价格，用于判断是否值得精简，并把节省换算成金额。留空则使用 DeepSeek 的标价。',
      lacksInput: '填写输入价格后，货币和其他价格才会生效。',
      currency: '货币',
      input: '输入',
      cachedInput: '缓存输入',
      output: '输出',
      workerInput: '辅助模型输入',
      workerOutput: '辅助模型输出',
    },
    lock: formatLockReason,
    keptIn: (files) => `保存在 ${files.join(' 和 ')}，其中的其他配置保持不变。`,
    discard: '放弃修改',
    save: '保存',
    unsaved: '有未保存的修改。',
    saving: '保存中…',
    live: '已保存，从下一步起生效。',
    dormant: '已保存，但尚未生效。请重启 Harness，并确认没有 --patch 文件覆盖这些配置。',
    failed: (errorMessage) => `未保存：${errorMessage}`,
  },
}
