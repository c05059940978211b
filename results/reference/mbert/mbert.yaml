# mBERT on the tasks that the laptop study skips, and the joint model on CTG. docs/accuracy.md has the command.
results: results/mbert

study:
  models: [mbert]
  leave_out: {mbert: [ctag_ner]} # the laptop study runs it
  tasks: [ctag_pos, ctag_ner, ctg_upos, ctg_fpos, ctg_parse, ctg_joint]
  tables: [table2, table3, joint]
  figures: []
  data: mBERT alone

tasks:
  ctg_joint: {dataset: ctg, kind: joint, finetune: {epochs: 6, batch_size: 16, pooling: mean}}

tables:
  joint:
    title: Joint heads on the larger treebank
    columns:
      upos: [ctg_joint, upos]
      fpos: [ctg_joint, xpos]
      las: [ctg_joint, las]
      uas: [ctg_joint, uas]
      lemma: [ctg_joint, lemma]
