// The API's reference, from its OpenAPI document.

import { card, faint, h, table, tag } from "./dom.js";

export async function reference() {
  const { paths, components } = await (await fetch("../openapi.json")).json();
  const resolved = (schema) =>
    schema?.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema;
  const fieldsOf = (content, where) => {
    const { properties = {}, required = [] } =
      resolved(content?.["application/json"]?.schema) ?? {};
    return Object.entries(properties).map(([name, schema]) => ({
      name,
      in: where,
      required: required.includes(name),
      schema,
    }));
  };
  const kind = (given) => {
    const schema = resolved(given);
    if (schema.anyOf)
      return schema.anyOf
        .filter((one) => one.type !== "null")
        .map(kind)
        .join(" or ");
    if (schema.items) return `list of ${kind(schema.items)}`;
    return schema.properties
      ? `{${Object.keys(schema.properties).join(", ")}}`
      : (schema.enum?.join(" | ") ?? schema.type);
  };
  const columns = {
    Name: (one) => one.name + (one.required || one.in === "reply" ? "" : "?"),
    In: (one) => one.in,
    "Type|prose": (one) => kind(one.schema),
    "Notes|prose.extra": (one) => one.schema.description,
  };
  const route = (one) =>
    h(
      "details",
      null,
      h(
        "summary",
        null,
        h("code", null, `${one.method.toUpperCase()} ${one.path} `),
        one["x-roles"].map((role) => [tag(role), " "]),
      ),
      h("p", null, one.description),
      table(columns, [
        ...(one.parameters ?? []),
        ...fieldsOf(one.requestBody?.content, "body"),
        ...fieldsOf(one.responses[200].content, "reply"),
      ]),
    );
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
  return [
    h("h1", null, "API"),
    faint("Programs can read ", h("a", { href: "../openapi.json" }, "openapi.json"), "."),
    [...Map.groupBy(routes, (one) => one.tags[0])].map(([group, its]) =>
      card(group, its.map(route)),
    ),
  ];
}
