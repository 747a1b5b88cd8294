// A template tag that escapes every value except `Markup` instances, so that no interpolated name is unescaped.
import type { ChartNode } from '../../shared/charts.js'
import { replaceControlCharacters } from '../output.js'

export class Markup {
  constructor(readonly source: string) {}
}

type TemplateValue = Markup | string | number | TemplateValue[]

function serializeValue(value: TemplateValue): string {
  if (value instanceof Markup) return value.source
  if (Array.isArray(value)) return value.map(serializeValue).join('')
  return replaceControlCharacters(String(value)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

export const html = (literals: TemplateStringsArray, ...values: TemplateValue[]): Markup =>
  new Markup(String.raw({ raw: literals }, ...values.map(serializeValue)))

export function renderShape(shape: ChartNode | string): Markup {
  if (typeof shape === 'string') return html`${shape}`
  const attributes = Object.entries(shape.attributes).map(([name, value]) => html` ${name}="${value}"`)
  return html`<${shape.tag}${attributes}>${shape.children.map(renderShape)}</${shape.tag}>`
}
