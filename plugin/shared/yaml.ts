// The YAML parser. The build bundles it into this one file, since loading its seventy modules would block the harness.
export { type Document, isCollection, isNode, isScalar, isSeq, parse, parseDocument, stringify, YAMLSeq } from 'yaml'
