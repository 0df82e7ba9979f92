// A connector while it is edited. Its id and filters hold their fields, which may be renamed.

export class Draft {
  #made = 0;

  constructor(connector) {
    const { fields, id, where = [], ...keys } = structuredClone(connector);
    this.keys = keys;
    this.fields = [];
    for (const [name, rule] of Object.entries(fields)) this.add(name, rule);
    this.id = this.named(id);
    this.where = where.map((condition) => ({ ...condition, field: this.named(condition.field) }));
  }

  named(name) {
    return this.fields.find((field) => field.name === name);
  }

  /** The name itself, or with a number if another field has it. */
  freeName(name, own) {
    let free = name;
    for (let n = 2; ![undefined, own].includes(this.named(free)); n++) free = `${name}_${n}`;
    return free;
  }

  add(name, rule) {
    this.fields.push({ key: `field-${this.#made++}`, name: this.freeName(name), rule });
    return this.fields.at(-1);
  }

  remove(field) {
    this.fields = this.fields.filter((each) => each !== field);
    this.where = this.where.filter((condition) => condition.field !== field);
    if (this.id === field) this.id = undefined;
  }

  /** What the server could not name well, since it would never see it. */
  fault() {
    const twice = this.fields.find((field) => this.named(field.name) !== field);
    if (!this.keys.type) return "Say what kind of record this is, such as store.";
    if (!this.keys.pages?.length) return "Say which pages have the records.";
    if (!this.fields.length) return "Click a value on the page to add the first field.";
    if (this.fields.some(({ name }) => !name)) return "Every field needs a name.";
    return twice && `Two fields are named ${twice.name}.`;
  }

  connector() {
    return structuredClone({
      ...this.keys,
      id: this.id?.name,
      fields: Object.fromEntries(this.fields.map(({ name, rule }) => [name, rule])),
      where: this.where.map((condition) => ({ ...condition, field: condition.field.name })),
    });
  }
}
