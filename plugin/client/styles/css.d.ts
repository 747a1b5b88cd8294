/** The bundler imports a stylesheet as a string. */
declare module '*.css' {
  const text: string
  export default text
}
