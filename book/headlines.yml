# The rows of the first page's table: a claim, or one cell of a chapter's table. A build leaves out
# any that it lacks.
- claim: pf-test-qcnn
  says: "Power flow: test error, hybrid ÷ classical network"
- claim: pf-test-qnn
  says: Test error, quantum ÷ classical network
- claim: pf-linear-worst
  says: Angle error, classical network ÷ linear regression
- claim: fdi-gap-1
  says: "False data: points gained over the paper's network"
  paper: over 25
- table: 12_detection/fair_gap
  row: "1"
  column: Over the best classical learner
  says: "[Points gained over a tuned classical learner](../notebooks/12_detection.ipynb#is-the-classical-learner-a-fair-one)"
- table: 12_detection/fair_gap
  row: "1"
  column: The same, on unseen time
  says: "[… on a stretch of time that neither has seen](../notebooks/12_detection.ipynb#is-the-classical-learner-a-fair-one)"
