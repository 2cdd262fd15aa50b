def test_a_link_opens_a_lesson_with_its_settings_and_its_answer_hidden(visit):
    visitor = visit("learn?lesson=rho&rho=0.8").sees("If rho is 0.8")
    assert "truly harms" not in visitor.text()
    visitor.main.get_by_role("radio", name="0.95").click()
    visitor.sees("If rho is 0.95")
    assert "rho=0.95" in visitor.page.url
    visitor.click("It cannot, at any size").press("Reveal").sees("Right.").sees("truly harms")
    assert "lesson=confounding" in visitor.press("Next").sees("Overlap check").page.url


def test_the_lab_compares_methods_and_sends_a_data_set_to_the_analysis(visit):
    visitor = visit("simulation_lab")
    visitor.main.get_by_role("spinbutton", name="Replications").fill("1")
    visitor.page.keyboard.press("Enter")
    visitor.settle().press("Run").sees("9 simulated data sets").sees("Expected error loss")
    visitor.click("Analyse one data set").press("Analyse these data")
    visitor.sees("These data are simulated").sees("The true average effect is")
