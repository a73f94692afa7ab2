/** Tags and cameras match whatever their case, so a list offers each in one spelling. */

/** The way through upper case makes “ß” and “ss” one, as the server does. */
export const folded = (text) => text.normalize().toUpperCase().toLowerCase();

/** The first of the `{name}` items for each name. */
export const onceEach = (items) => [...Map.groupBy(items, ({ name }) => folded(name)).values()].map(([first]) => first);
