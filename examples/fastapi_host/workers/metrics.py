def names_the_queue(output, row):
    return row["answer"] in output, f"The right queue is {row['answer']}."
